// Numbers as the page shows them.

/** A number to `digits` significant digits, with a real minus sign. Null stands for a number that is not finite. */
export function number(value, digits = 4) {
  if (value == null) return "∞";
  const size = Math.abs(value);
  let text = String(Number(value.toPrecision(digits)));
  if (size >= 1e6 || (size > 0 && size < 1e-3)) text = Number(text).toExponential().replace("e+", "e");
  else if (size >= 10 ** digits) text = value.toFixed(0);
  return text.replaceAll("-", "−");
}

/** As `number`, but short enough for a bar or a cell. */
export function brief(value, digits = 3) {
  const size = Math.abs(value);
  return number(value, size < 0.1 || size >= 1e6 ? Math.max(2, digits - 1) : digits);
}

export const count = (value, noun) => `${value.toLocaleString("en")} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share) => `${share * 100}%`;

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** A round step (1, 2 or 5 times a power of ten) that cuts `span` into about `parts`. */
export function roundStep(span, parts) {
  const rough = span / parts;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
}

/** Drop the noise that binary fractions leave in a sum of round steps. */
export const tidy = (value) => Number(value.toPrecision(12));
