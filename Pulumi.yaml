name: croft
description: The platform that stacks/cloud.yaml describes
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --max-semi-space-size=64 # Less time in garbage collection, for some more memory.
main: stacks/main.js
stackConfigDir: stacks
