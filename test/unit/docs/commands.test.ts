import type { Command } from "commander";
import { program } from "../../../cli/program";
import { examplesIn, pages, read } from "../../support/docs";

/** The words after each `croft` in a script, up to the end of its command. */
function callsIn(script: string): string[][] {
  const tokens = script.replaceAll("\\\n", " ").match(/#.*|(?:"[^"]*"|'[^']*'|[^\s|&;<>()])+|[\n|&;<>()]/g) ?? [];
  return tokens.flatMap((token, index) => {
    if (token !== "croft") return [];
    const rest = tokens.slice(index + 1);
    const end = rest.findIndex((word) => /^[#\n|&;<>()]/.test(word));
    return [end < 0 ? rest : rest.slice(0, end)];
  });
}

/** What `command` would refuse. A mention in a sentence need not be `complete`, with all its values. */
function mistakesIn(words: string[], complete: boolean, command: Command = program): string[] {
  const [first, ...others] = words;
  if (command.commands.length > 0 && first !== "--help") {
    const sub = command.commands.find((candidate) => candidate.name() === first);
    if (sub) return mistakesIn(others, complete, sub);
    return first === undefined && !complete ? [] : [`${command.name()} has no command ${first}`];
  }
  const operands: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [flag, value] = word.split("=");
    if (word === "--help") return [];
    if (word === "--") operands.push(...rest.splice(0));
    else if (!/^-./.test(word)) operands.push(word);
    else {
      const option = command.options.find(({ short, long }) => flag === short || flag === long);
      if (!option) return [`${command.name()} has no option ${flag}`];
      if (option.required && (value ?? rest.shift()) === undefined && complete) return [`${flag} needs a value`];
    }
  }
  const wanted = command.registeredArguments;
  const fewest = complete ? wanted.filter(({ required }) => required).length : 0;
  const most = wanted.at(-1)?.variadic ? Infinity : wanted.length;
  return operands.length < fewest || operands.length > most ? [`${command.name()} cannot take [${operands}]`] : [];
}

const scripts = examplesIn("sh").filter(({ text }) => callsIn(text).length > 0);

test.each(scripts)("the croft commands at $where exist", ({ text }) => {
  expect(callsIn(text).flatMap((words) => mistakesIn(words, true))).toEqual([]);
});

test.each(pages)("the croft commands that %s mentions exist", (page) => {
  const mentions = [...read(page).matchAll(/`((?:npx )?croft [^`]+)`/g)].map(([, text]) => text.replace(/[[\]]/g, ""));
  expect(mentions.flatMap(callsIn).flatMap((words) => mistakesIn(words, false))).toEqual([]);
});

test.each([
  ["npx croft backup lst db", "backup has no command lst"],
  ["true && croft validate a.yaml --environment dev # --env", "validate has no option --environment"],
  ["croft locate --json", "locate cannot take []"],
  ["croft sandbox -- npx croft status a b | cat", "status cannot take [a,b]"],
])("the mistake in `%s` would be found", (script, mistake) => {
  expect(callsIn(script).flatMap((words) => mistakesIn(words, true))).toEqual([mistake]);
});
