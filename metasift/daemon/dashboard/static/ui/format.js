// Numbers and times in words. What is unknown is a dash.

const format = (options) => {
  const formatter = new Intl.NumberFormat("en", options);
  return (value) => (value === null || value === undefined ? "–" : formatter.format(value));
};

export const count = format({ maximumFractionDigits: 0 });
export const compact = format({ notation: "compact", maximumSignificantDigits: 3 });
export const decimal = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const signed = format({ maximumFractionDigits: 2, signDisplay: "exceptZero" });
export const percent = format({ style: "percent", minimumFractionDigits: 1 });
export const roundPercent = format({ style: "percent" });

const rough = format({ maximumSignificantDigits: 2 });
export function milliseconds(value) {
  if (value === null || value === undefined) return "–";
  return value < 1000 ? `${rough(value)} ms` : `${rough(value / 1000)} s`;
}

export const capped = (value, most) => (value < most ? count(value) : `${count(most - 1)}+`);
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const regimeName = (number, name) => (name ? `${name} (${number})` : `Regime ${number}`);

/** Rounding must not make a decision look certain. */
export const confidence = (value) => (value > 0.999 ? ">99.9%" : percent(value));

const dates = (options) => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
const clock = dates({ timeStyle: "medium" });
const calendar = dates({ dateStyle: "medium", timeStyle: "short" });

/** The time of day, or for another day the date too. */
export function moment(seconds) {
  const date = new Date(1000 * seconds);
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

export function duration(seconds) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return seconds === size ? unit : `${compact(seconds / size)} ${unit}s`;
}
