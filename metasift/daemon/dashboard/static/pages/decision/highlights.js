// A message's text, with each word tinted by its influence.
import { h } from "../../ui/dom.js";
import { signed } from "../../ui/format.js";
import { messageText } from "../../ui/message.js";

const FAINTEST = 0.05; // of the strongest influence

/** Spans count the code points of the NFC text, where JavaScript would count an emoji twice. */
export function highlighted(text, words) {
  const letters = Array.from(text.normalize("NFC"));
  const strongest = words.reduce((most, word) => Math.max(most, Math.abs(word.influence)), 0);
  const parts = [];
  let done = 0;
  for (const { start, end, influence } of [...words].sort((a, b) => a.start - b.start)) {
    const strength = Math.abs(influence) / strongest;
    if (start < done || !(strength >= FAINTEST)) continue;
    const options = { title: `Influence ${signed(influence)}`, vars: { strength } };
    const word = letters.slice(start, end).join("");
    parts.push(letters.slice(done, start).join(""));
    parts.push(h(influence > 0 ? "mark.for" : "mark.against", options, word));
    done = end;
  }
  return messageText(text && [parts, letters.slice(done).join("")]);
}
