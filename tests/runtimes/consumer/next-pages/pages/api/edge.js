import bundled from "../../../bundled.js";

export const config = { runtime: "edge" };
export default bundled.fetch;
