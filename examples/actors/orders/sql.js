// The actor's database, with JavaScript's own values.
import storage from "wasmkeep:actor/storage@0.2.0";

function value(val) {
  if (val === null || val === undefined) return { tag: "null" };
  if (typeof val === "string") return { tag: "text", val };
  if (typeof val !== "number") return { tag: "blob", val };
  return Number.isInteger(val) ? { tag: "integer", val: BigInt(val) } : { tag: "real", val };
}

const plain = ({ tag, val }) => (tag === "integer" ? Number(val) : (val ?? null));

export const exec = (sql, ...values) => Number(storage.exec(sql, values.map(value)));
export const execDurable = (sql, ...values) => Number(storage.execDurable(sql, values.map(value)));
export const query = (sql, ...values) =>
  storage.query(sql, values.map(value)).values.map((row) => row.map(plain));
export const deleteSelf = () => storage.deleteSelf();
