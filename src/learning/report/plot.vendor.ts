export { areaY, dot, lineY, plot, rectY, ruleX, ruleY, text, windowY } from "@observablehq/plot"
export { parseHTML } from "linkedom"
