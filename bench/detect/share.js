export const share = (part, whole) => `${((100 * part) / whole).toFixed(1)}% (${part}/${whole})`;
