runtime: nodejs
description: Guard rails for Hetzner, Kubernetes and Croft resources
