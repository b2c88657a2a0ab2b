// The charts' colours are CSS variables, so that they follow the light or dark theme.

const REGIME_COLOURS = 6;

/** The present value of a variable, for a canvas. */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export const regimeColour = (number) => `regime-${(number + REGIME_COLOURS - 1) % REGIME_COLOURS}`;
