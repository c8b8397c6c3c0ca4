// Says of each manifest in a JSON list whether it fits a JSON Schema.
import { readFileSync } from "node:fs";
import Ajv from "ajv";

const [schema, manifests] = process.argv.slice(2).map((file) => JSON.parse(readFileSync(file, "utf8")));
const validate = new Ajv({ strictTypes: false, inlineRefs: false, code: { optimize: false } }).compile(schema);
manifests.forEach((manifest) => console.log(String(validate(manifest))));
