import { report } from "./checks.js";
import * as sealpost from "./node_modules/sealpost/dist/index.js";

globalThis.result = await report(sealpost, await (await fetch("vectors.json")).json());
