// Pulumi's state names this module as `pulumi-croft/provider`. It also runs when the program does not (destroy, refresh).
module.exports = require("./load")("components/providers.js");
