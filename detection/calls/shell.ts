/** Separates what a shell script runs from what it only prints, searches for or saves. When in doubt, text counts as run. */

import { posix } from "node:path";
import type { Command, Redirection, SyntaxNode } from "unbash";
import { lazy } from "../../core/lazy.ts";
import { withoutQuotedPhrases } from "./literals.ts";
import { handlesText, programIndex, programOf, proseIn, remoteCommandIndex, SHELLS, searches } from "./programs.ts";

const MAX_SHELL_DEPTH = 4;
const MAX_PARSED_CHARS = 2_000_000;
const COMMENT = /(?<![^\s;&|(])#.*/g;
const COMMENT_LINE = /^[ \t]*(?:#|\/\/) .*/gm;
const PLAIN_PARTS = new Set(["Literal", "SingleQuoted", "AnsiCQuoted", "Glob", "BraceExpansion"]);
/** What is printed inside these may be used anywhere. */
const CAPTURING = new Set(["Word", "Assignment", "HereDocBody", "Function", "Coproc"]);
/** They name a file without running it. */
const FILE_TOOLS = /^(?:npx )?(?:chmod|chown|rm|stat|shellcheck|hadolint|sqlfluff|prettier) /;
/** It lists the addresses to reach directly, and reaches none. */
const PROXY_EXCEPTIONS = /^no_proxy=[\w.,:*/"'${}-]*$/i;

export const shellParser: () => typeof import("unbash") = lazy(() => require("unbash"));

interface Span {
  readonly pos: number;
  readonly end: number;
}

function wordsOf({ name, args }: Command): string[] {
  return name ? [name.value, ...args.map((arg) => (arg.type === "Word" ? arg.value : arg.text))] : [];
}

function outputFiles(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap(
    (each) => (each.type === "Redirect" && each.operator.includes(">") && each.target?.value) || [],
  );
}

class ScriptReader {
  /** Scripts and statements that the script hands to other programs, as those get them. */
  readonly handedOn: string[] = [];
  /** Text that is not run, or that is in `handedOn`. */
  private readonly inert: Span[] = [];
  /** Where a `#` begins no comment. */
  private readonly words: Span[] = [];
  private readonly functions = new Set<string>();
  /** By file name, where a command that might run the file last names it. */
  private readonly uses = new Map<string, number>();
  private readonly locally: boolean;
  private readonly depth: number;

  constructor(locally: boolean, depth: number) {
    this.locally = locally;
    this.depth = depth;
  }

  /** The source with blanks for what is not run. */
  read(source: string, script: SyntaxNode): string {
    this.survey(script);
    this.visit(script, false);
    const uncommented = blanked(source, this.commentsIn(source));
    return blanked(uncommented, this.inert);
  }

  private commentsIn(source: string): Span[] {
    const gaps = blanked(source, this.words, "x");
    return Array.from(gaps.matchAll(COMMENT), ({ 0: comment, index }) => ({ pos: index, end: index + comment.length }));
  }

  private survey(node: SyntaxNode): void {
    if (node.type === "Script" && node.source !== undefined) return;
    if (node.type === "Word" || node.type === "Assignment" || node.type === "HereDocBody") this.words.push(node);
    if (node.type === "Function") this.functions.add(node.name.value);
    if (node.type === "Command" && !FILE_TOOLS.test(wordsOf(node).join(" ")) && !this.isTextOnly(node))
      this.noteUses(node);
    if (node.type === "Pipeline" && !node.commands.every((command) => this.isTextOnly(command))) this.noteUses(node);
    shellParser().forEachChild(node, (child) => this.survey(child));
  }

  private noteUses(node: SyntaxNode): void {
    if (node.type === "Word") {
      for (const name of node.value.split(/[\s/=<;'"()]+/)) this.uses.set(name, node.pos);
    } else shellParser().forEachChild(node, (child) => this.noteUses(child));
  }

  private isTextOnly(node: SyntaxNode): boolean {
    if (node.type !== "Command") return false;
    const words = wordsOf(node);
    const own = words.slice(programIndex(words));
    return !this.functions.has(own[0] ?? "") && handlesText(own, this.locally);
  }

  /** Whether output goes to a process or a socket, or to a file that a later command may run. */
  private isRunLater(files: readonly string[], after: number): boolean {
    return files.some(
      (file) => /^>\(|^\/dev\/(?:tcp|udp)\//.test(file) || (this.uses.get(posix.basename(file)) ?? -1) >= after,
    );
  }

  /** `feeds` says that the node's output may be run by what reads it. */
  private visit(node: SyntaxNode, feeds: boolean): void {
    if (node.type === "Script" && node.source !== undefined) return;
    if ((node.type === "Assignment" || node.type === "Word") && PROXY_EXCEPTIONS.test(node.text)) this.inert.push(node);
    else if (node.type === "Command") this.visitCommand(node, feeds);
    else if (node.type === "Pipeline") {
      const lastRunner = node.commands.findLastIndex((command) => !this.isTextOnly(command));
      const saved = node.commands.some((command) => command.type === "Command" && this.savesToRun(command));
      for (const [index, command] of node.commands.entries()) this.visit(command, feeds || saved || index < lastRunner);
    } else {
      const isSaved = node.type === "Redirected" && this.isRunLater(outputFiles(node.redirects), node.end);
      shellParser().forEachChild(node, (child) => this.visit(child, feeds || isSaved || CAPTURING.has(node.type)));
    }
  }

  private savesToRun(command: Command): boolean {
    const words = wordsOf(command);
    const files = /^(?:tee|sed|perl)$/.test(words[programIndex(words)] ?? "") ? words.slice(1) : [];
    return this.isRunLater([...files, ...outputFiles(command.redirects)], command.end);
  }

  private visitCommand(command: Command, feeds: boolean): void {
    const words = wordsOf(command);
    const start = programIndex(words);
    const isText = this.isTextOnly(command);
    const isInert = isText && !feeds && !this.savesToRun(command);
    const isSearch = isText && searches(words.slice(start));
    const isShell = SHELLS.has(programOf(words[start] ?? "")) && !feeds;
    const staysText = !this.locally && !feeds && !isShell && !this.savesToRun(command);
    const isProse = staysText ? proseIn(words.slice(start)) : () => false;
    const remote = start + ((staysText && remoteCommandIndex(words.slice(start))) || Infinity);
    for (const node of [...command.prefix, ...(command.name ? [command.name] : [])]) {
      if (node.type === "Assignment" || node.type === "Word") this.visit(node, true);
    }
    command.args.forEach((arg, index) => {
      const [before = "", word = ""] = [words[index], words[index + 1]];
      if (index + 1 >= remote) this.handOn(arg, index + 1 === remote ? this.nested(words.slice(remote).join(" ")) : []);
      else if (index >= start && (isInert || isSearch || isProse(index + 1 - start))) this.blank(arg, false);
      else if (isShell && /^-[a-z]*c[a-z]*$/.test(before) && index + 2 === words.length)
        this.handOn(arg, this.nested(word));
      else this.visitData(arg, word, isText);
    });
    for (const redirect of command.redirects) {
      const data = redirect.type === "HereDoc" ? redirect.body : redirect.type === "HereString" && redirect.target;
      if (!data) this.visit(redirect, true);
      else if (isInert) this.blank(data, false);
      else this.visitData(data, data.type === "Word" ? data.value : data.text, isText);
    }
  }

  private nested(script: string): string[] {
    return runByShell(script, this.locally, this.depth + 1);
  }

  /** An argument or input that may be code or SQL. */
  private visitData(node: SyntaxNode, value: string, isText: boolean): void {
    const code = isText || this.locally ? value : withoutQuotedPhrases(value);
    if (code === value) this.visit(node, true);
    else this.handOn(node, [code]);
  }

  private handOn(node: SyntaxNode, texts: readonly string[]): void {
    this.blank(node, true);
    for (const text of texts) this.handedOn.push(text);
  }

  /** Substitutions run wherever they stand. */
  private blank(node: SyntaxNode, feeds: boolean): void {
    const isWhole = (node.type === "Word" || node.type === "HereDocBody") && !node.parts;
    if (isWhole || (PLAIN_PARTS.has(node.type) && !("parts" in node && node.parts))) this.inert.push(node);
    else if (node.type === "Script") this.visit(node, feeds);
    else shellParser().forEachChild(node, (child) => this.blank(child, feeds));
  }
}

function blanked(source: string, spans: Span[], filler = " "): string {
  let kept = "";
  for (const { pos, end } of spans.sort((a, b) => a.pos - b.pos)) {
    if (end > kept.length) kept += source.slice(kept.length, pos) + filler.repeat(end - Math.max(pos, kept.length));
  }
  return kept + source.slice(kept.length);
}

/** The texts that a script would run. With `locally`, text that is sent to other people counts too. */
export function runByShell(source: string, locally: boolean, depth = 0): string[] {
  if (depth > MAX_SHELL_DEPTH || source.length > MAX_PARSED_CHARS) return [source];
  const script = shellParser().parse(source);
  if (script.errors?.length) return [locally ? source : withoutQuotedPhrases(source.replace(COMMENT_LINE, ""))];
  const reader = new ScriptReader(locally, depth);
  return [reader.read(source, script), ...reader.handedOn];
}
