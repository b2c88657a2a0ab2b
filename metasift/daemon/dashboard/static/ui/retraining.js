// How the result of a retraining looks.
import { chip } from "./widgets.js";

const TONES = { adopted: "good", pending: "warn", "rolled back": "bad" };

export const resultChip = ({ result }) => chip(result, TONES[result]);
