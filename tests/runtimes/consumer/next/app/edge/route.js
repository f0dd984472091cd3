import bundled from "../../../bundled.js";

export const runtime = "edge";
export const POST = bundled.fetch;
