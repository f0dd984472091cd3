const sealpost = require("sealpost");

import("./checks.js")
  .then(({ report }) => report(sealpost, require("./vectors.json")))
  .then((result) => console.log(JSON.stringify(result)));
