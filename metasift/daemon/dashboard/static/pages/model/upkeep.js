// The parts of the model that an operator looks after: regimes, rules and retrainings.
import { actionButton, attempt } from "../../app/actions.js";
import { may, refresh, send } from "../../app/api.js";
import { address } from "../../app/navigation.js";
import { h } from "../../ui/dom.js";
import { count, decimal, moment, percent } from "../../ui/format.js";
import { resultChip } from "../../ui/retraining.js";
import { card, chip, empty, form, table } from "../../ui/widgets.js";

export function regimesCard({ regimes }) {
  const link = ({ number, active }) => [
    h("a", { href: address("decisions", { regime: number }) }, `Regime\u00a0${number}`),
    active && [" ", chip("in force", "good")],
  ];
  const columns = [
    ["Regime", link],
    ["Name", nameForm],
    ["Labels", (regime) => count(regime.labels), "number"],
    ["Times in force", (regime) => count(regime.visits), "number"],
  ];
  const about = "When the right answers change, a regime begins. One that comes back is recognised.";
  return card("Regimes", about, table(columns, regimes));
}

function nameForm({ number, name }) {
  const disabled = !may("operate");
  const save = (fields) =>
    attempt(async () => {
      const saved = await send("operate", "PUT", `v1/regimes/${number}`, fields);
      return `Regime ${number} ${saved.name ? `is now called ${saved.name}` : "has no name now"}.`;
    });
  const described = { placeholder: "unnamed", "aria-label": `Name of regime ${number}` };
  const input = h("input", { name: "name", value: name, maxlength: 200, disabled, ...described });
  return form("inline", save, input, h("button", { disabled }, "Save"));
}

export function rulesCard({ items, problem }) {
  const columns = [
    ["Line", (rule) => rule.line, "number"],
    ["Rule", (rule) => h("code", rule.rule), "prose"],
    ["Fires on", (rule) => percent(rule.coverage), "number"],
    ["Right", (rule) => percent(rule.accuracy), "number"],
    ["Trust", (rule) => percent(rule.trust), "number"],
  ];
  const refused = [h("strong", "The file was refused, so the earlier rules stand. "), problem];
  return card(
    "Rules",
    "A rule loses trust when labels contradict it.",
    problem && h("p.banner.bad", refused),
    items.length ? table(columns, items) : empty("None. Give a file with ", h("code", "--rules")),
  );
}

export function retrainingsCard({ items }) {
  const losses = ({ live_loss: live, candidate_loss: candidate }) =>
    live === null ? "–" : `${decimal(live)} → ${decimal(candidate)}`;
  const columns = [
    ["When", (each) => h("time", moment(each.at))],
    ["Cause", (each) => each.cause, "prose"],
    ["Action", ({ action, context }) => (context ? `${action} ${context.join(" = ")}` : action)],
    ["Log-loss", losses, "number"],
    ["Result", resultChip],
  ];
  const operation = (text, path, said) =>
    actionButton("operate", text, async () => {
      await send("operate", "POST", path, {});
      refresh();
      return said;
    });
  return card(
    "Retrainings",
    "A retrained candidate takes over only if its log-loss beats the live model's.",
    items.length ? table(columns, items) : empty("None has been needed."),
    h(
      "div.tools",
      operation("Retrain now", "v1/retrainings", "A candidate is on trial."),
      items.some((each) => each.result === "adopted") &&
        operation("Roll back the last one", "v1/retrainings/rollback", "The earlier model is back."),
    ),
  );
}
