import { getKey, isMap, type Shape, setKey, type Value, type ValueMap } from "../../dsl/index.ts";

export function project(row: ValueMap, shape: Shape | undefined): ValueMap {
  if (!shape) return row;
  const projected: ValueMap = {};
  for (const path of shape) {
    let value: Value = row;
    for (const part of path) value = isMap(value) ? getKey(value, part) : undefined;
    if (value !== undefined) setKey(projected, path.at(-1) ?? "", value);
  }
  return projected;
}
