// For bundlers: every check, as a Fetch handler.
import * as sealpost from "sealpost";
import { report } from "./checks.js";
import vectors from "./vectors.json";

// Many apps make their Webhook while the module loads, where edge runtimes allow less.
new sealpost.Webhook(vectors.defaults.secrets);

export default { fetch: async () => Response.json(await report(sealpost, vectors)) };
