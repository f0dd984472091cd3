import { readFileSync } from "node:fs";
import * as sealpost from "sealpost";
import { report } from "./checks.js";

console.log(JSON.stringify(await report(sealpost, JSON.parse(readFileSync("vectors.json", "utf8")))));
