export const echo = (sample) => [
  JSON.stringify(sample, (_, value) => (typeof value === "bigint" ? `${value}n` : value)),
  sample,
];
