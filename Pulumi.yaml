name: croft
description: The platform that stacks/cloud.yaml describes
runtime:
  name: nodejs
  options:
    typescript: false
main: stacks/main.js
stackConfigDir: stacks
