export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const shown = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US");
