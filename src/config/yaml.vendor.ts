export { LineCounter, parse, parseAllDocuments, parseDocument, stringify } from "yaml"
