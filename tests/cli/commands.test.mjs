// What every command shares: help, flags, exit statuses, the man page and the completions.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import test from 'node:test';
import { ok, run, scratchFile } from '../support/fireside.mjs';

const commands = [...ok(['--help']).matchAll(/^ {2}([a-z]+) {2,}\S/gm)].map((match) => match[1]);
const flagsOf = (command) =>
  [...ok([command, '--help']).matchAll(/^ {2}(?:-\w,| {3}) (--?[\w-]+)/gm)].map((match) => match[1]);
const shell = (program, args) => execFileSync(program, args, { encoding: 'utf8' });

test('every command has help with an example, and the examples use its real flags', () => {
  for (const name of 'record sample open serve push report diff compare convert'.split(' ')) {
    assert.ok(commands.includes(name), name);
  }
  for (const command of commands) {
    const help = ok([command, '--help']);
    assert.equal(ok(['help', command]), help);
    const examples = [...help.split('Examples:')[1].matchAll(new RegExp(`fireside ${command}\\b(.*)`, 'g'))];
    assert.ok(examples.length, command);
    for (const [, rest] of examples) {
      const own = rest.replace(/'[^']*'/g, '').split(/ -- | \| | && /)[0];
      for (const flag of own.match(/(?<= )--[\w-]+/g) ?? []) {
        assert.ok(flagsOf(command).includes(flag), `${command} ${flag}`);
      }
    }
  }
});

test('help lists each flag once, under a heading, with the common ones first', () => {
  const headings = (command) => ok([command, '--help']).match(/^[A-Z][\w ]+(?=:\n {2}(-\w,| {3}) -)/gm);
  assert.deepEqual(headings('convert'), ['Flags', 'Filters', 'Pictures', 'Reading the input']);
  assert.deepEqual(headings('record').slice(0, 3), ['Flags', 'What to record', 'Attaching']);
  for (const command of commands) assert.deepEqual(flagsOf(command), [...new Set(flagsOf(command))]);
});

test("report's --invert and --top mean the same in convert and diff", () => {
  const base = scratchFile('base.folded', 'main;a 1000\nmain;b 1000\nmain;c 1000\nmain;d 90000\n');
  const next = scratchFile('new.folded', 'main;a 9000\nmain;b 8000\nmain;c 7000\nmain;d 90000\n');
  const picture = (...flags) => ok(['convert', base, '--to', 'svg', ...flags]);
  assert.equal(picture('--invert'), picture('--reverse'));
  assert.notEqual(picture('--invert'), picture());
  const listed = (top) => ok(['diff', base, next, '--top', top]).match(/slower +[abc]$/gm).length;
  assert.deepEqual(['2', '0'].map(listed), [2, 3]);
});

test('a slip gets one line, with a suggestion and the right status', () => {
  const profile = scratchFile('a.folded', 'main 1\n');
  const cases = [
    [['reprot'], 2, /did you mean 'report'/],
    [[profile], 2, /try 'fireside open /],
    [['report', profile, '--formt', 'json'], 2, /no flag --formt; did you mean --format/],
    [['report', profile, '--format', 'xml'], 2, /--format takes one of text\|csv/],
    [['report', profile, '--top'], 2, /--top needs a value/],
    [['report', profile, '--top', 'x'], 2, /--top takes a whole number/],
    [['report', profile, '--focus', 'mian'], 2, /no function 'mian'; did you mean 'main'/],
    [['report', profile, '--metric', 'cycles'], 2, /no metric 'cycles'; it has samples/],
    [['report', profile, '--range', '1:2'], 2, /has no times/],
    [['report', '--\x1b[31m'], 2, /--\\x1b\[31m/],
    [['record', '--nonsense', '--', 'true'], 125, /no flag --nonsense/],
  ];
  for (const [args, status, message] of cases) {
    const result = run(args);
    assert.equal(result.status, status, args.join(' '));
    assert.match(result.stderr, message);
    assert.match(result.stderr, /^fireside: [^\n]+\n$/);
    assert.equal(result.stdout, '');
  }
});

test('the man page renders without a warning, and has every flag', () => {
  const page = scratchFile('fireside.1', ok(['generate', 'man']));
  const text = shell('sh', ['-c', 'groff -man -ww -Tascii -P-cbou "$0" 2>&1', page]);
  assert.doesNotMatch(text, /^(troff|an\.tmac):/m);
  for (const command of commands) {
    const section = text.split(`\n   fireside ${command} [FLAG`)[1].split(/\n {3}fireside /)[0];
    for (const flag of flagsOf(command).filter((name) => !name.endsWith('-help'))) {
      assert.ok(section.includes(flag), `${command} ${flag}`);
    }
  }
});

test('bash completes commands, flags and choices', () => {
  const script = scratchFile('fireside.bash', ok(['generate', 'bash']));
  const program = '. "$0"; COMP_WORDS=(fireside "$@"); COMP_CWORD=$#; _fireside; echo "${COMPREPLY[*]}"';
  const complete = (...words) => shell('bash', ['-c', program, script, ...words]).trim();
  assert.equal(complete('re'), 'record report');
  assert.equal(complete('diff', '--fail'), '--fail-above --fail-on');
  assert.equal(complete('record', '--mode', ''), 'cpu wall');
  assert.equal(complete('report', 'some-file'), '');
});

test('zsh is given each flag of a command', () => {
  const script = scratchFile('_fireside', ok(['generate', 'zsh']));
  const program = '_arguments() { print -l -- "$@" }; words=(fireside $1 -); CURRENT=3; . $2';
  for (const command of commands) {
    const specs = shell('zsh', ['-fc', program, 'zsh', command, script]);
    for (const flag of flagsOf(command)) assert.ok(specs.includes(`\n*${flag}[`), `${command} ${flag}`);
  }
});
