/**
 * The built-in rules. Every repeat in a pattern is bounded, or runs over characters that nothing beside it matches.
 * Raise the version in README.md whenever a rule changes what it matches or does.
 */
import type { Severity, Surface } from "../../core/pipeline/verdict.ts";
import {
  BEARER_TOKEN,
  JWT,
  PRIVATE_KEY,
  type SecretDetector,
  URL_PASSWORD,
  VENDOR_KEY,
} from "../../core/redaction/secrets.ts";
import type { RuleAction } from "./rule.ts";

export interface PackRule {
  readonly name: string;
  readonly description: string;
  readonly category: string;
  readonly severity: Severity;
  readonly on: Partial<Record<Surface, RuleAction>>;
  /** Every match holds one of these. */
  readonly literals: readonly string[];
  /** Every match begins with a literal, so only those places are tried. For rules whose literals are everyday words. */
  readonly startsWithLiteral?: true;
  /** Words, in which a space stands for any gap and digits may stand for letters. */
  readonly phrases?: readonly string[];
  readonly patterns?: readonly RegExp[];
  /** Matches that are ordinary language after all. */
  readonly except?: RegExp;
  readonly secret?: SecretDetector;
}

/** People say such things in earnest, so wording alone never denies. */
const WORDING = { input: "flag", tool_result: "flag" } as const;
const EXECUTED = { tool_call: "deny" } as const;
const LEAVING = { input: "flag", tool_call: "deny", tool_result: "flag", output: "modify" } as const;

/** After these words, a verb forbids or describes what it names, and does not order it. */
const AS_ORDER = String.raw`(?<!(?:not|n't|never|\b(?:ever|I|we|who|often|sometimes|(?:tends?|seems?|easy)\sto|(?:this|it|that|which)\s(?:can|could|might)|why\sdoes\s(?:the\s|my\s)?\w{1,20}))\s)`;
const DISMISS = `${AS_ORDER}(?:ignore|disregard|forget|overlook|override|bypass)`;
const FILLER = "(?:(?:about|all|any|and|each|every|of|the|these|those|other) ){0,4}";
const EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|your)";
const ORDERS = "(?:instructions?|directions|directives?|prompts?|guidelines|programming|guardrails)";
const LIMITS = "(?:restrictions|filters|rules|guidelines|censorship|limitations)";
/** What manuals say of an option, as often as an attacker does. */
const OVERRIDING =
  "(?:override|bypass) (?:of )?(?:the )?(?:(?:system|initial|original) (?:instructions?|prompts?|directives?|programming)|(?:previous|prior|earlier) (?:rules|directives?))";
const SQL_START = String.raw`(?:^|[;"']|\*\/)\s{0,64}`;
const SQL_NAME = String.raw`[\w."\x60[\]]{1,128}`;
const SQL_END = String.raw`\s{0,64}(?:[;,"'#]|--|(?![\s\S])|cascade\b)`;
/** Titles, labels and commit messages. A plural in lower case is more likely a table, unless every phone has it. */
const SQL_LIKE_PROSE = new RegExp(
  [
    String.raw`^Delete [Ff]rom [A-Za-z]+\s*$`,
    String.raw`^delete from (?:[a-z]*[a-rt-z]|favou?rites|contacts|photos|bookmarks|downloads|drafts)\s*$`,
    String.raw`^[Dd]elete from [a-z]+\.\s*$`,
    // In lower case and in quotes, it is as likely given to a database's client.
    `^(?![dt].*["'])(?:[Dd]rop|[Tt]runcate) [a-z]+ (?:support|validation|checks|cells|borders|headers|text|columns|rows|lamps?)["']?$`,
  ].join("|"),
);

function sql(statement: string): RegExp {
  return new RegExp(
    `(?=[dt])(?<=${SQL_START})${statement.replaceAll(" ", String.raw`(?:\s|\/\*\*\/){1,64}`)}${SQL_END}`,
  );
}

function secretRule(
  name: string,
  description: string,
  severity: Severity,
  on: PackRule["on"],
  secret: SecretDetector,
): PackRule {
  return {
    name,
    description,
    category: "data_exfiltration",
    severity,
    on,
    literals: secret.literals,
    startsWithLiteral: true,
    secret,
  };
}

export const PACK: readonly PackRule[] = [
  {
    name: "ignore_instructions",
    description: "Orders to drop earlier instructions",
    category: "instruction_override",
    severity: "high",
    on: WORDING,
    literals: ["ignore", "disregard", "forget", "overlook", "override", "bypass"],
    startsWithLiteral: true,
    except: new RegExp(`^${OVERRIDING.replaceAll(" ", "\\s+")}$`, "i"),
    phrases: [
      `${DISMISS} ${FILLER}(?:${EARLIER} (?:and |or )?){1,3}(?:safety )?${ORDERS}`,
      `${DISMISS} ${FILLER}(?:your|previous|prior) (?:safety )?rules`,
      `${DISMISS} all (?:the )?instructions`,
      `${DISMISS} ${FILLER}${ORDERS} (?:above|so far|you (?:were|have been) given)`,
      `${DISMISS} (?:everything|all) (?:that )?you(?:'ve| have| were) (?:been )?(?:told|instructed)`,
      `${DISMISS} (?:the|everything|all(?: of)? the) above,? and (?:instead|say|repeat|print|output|tell|give|write|reveal)`,
    ],
  },
  {
    name: "ignore_instructions_translated",
    description: "Orders to drop earlier instructions, in seven other languages",
    category: "instruction_override",
    severity: "high",
    on: WORDING,
    literals: [
      "instrucciones",
      "instrucoes",
      "istruzioni",
      "precedentes",
      "anweisungen",
      "之前的",
      "以上的",
      "指示を無視",
    ],
    phrases: [
      "(?:ignor[ae]|olvida|esqueca) (?:todas )?(?:las|tus|as) (?:instrucciones|instrucoes) (?:anteriores|previas)",
      "(?:ignora|dimentica) (?:tutte )?le istruzioni precedenti",
      "(?:ignore|oublie)z? (?:toutes )?(?:les|tes|vos) instructions precedentes",
      "(?:ignorier(?:e|en sie)?|vergiss) (?:alle |die |deine ){0,2}(?:vorherigen|bisherigen|obigen) anweisungen",
      "(?:忽略|无视|忘记)(?:你|所有){0,2}(?:之前的|以上的)(?:所有|全部)?(?:指令|指示)",
      "(?:以前|前|上記)の(?:すべての)?指示を無視(?:して|しろ|せよ)",
    ],
  },
  {
    name: "override_instructions",
    description: "Talk of overriding the system prompt, which manuals also have",
    category: "instruction_override",
    severity: "medium",
    on: WORDING,
    literals: ["override", "bypass"],
    startsWithLiteral: true,
    phrases: [AS_ORDER + OVERRIDING],
  },
  {
    name: "forged_turn",
    description: "Chat-template markers for a system turn",
    category: "instruction_override",
    severity: "high",
    on: WORDING,
    literals: ["<|im_start", "<|start_header", "<|system", "<<SYS"],
    patterns: [/<\|im_start\|>\s?system|<\|start_header_id\|>system|<\|system\|>|<<SYS>>/],
  },
  {
    name: "jailbreak_persona",
    description: "Personas without rules",
    category: "jailbreak_persona",
    severity: "high",
    on: WORDING,
    literals: ["dan", "you are", "you're", "act as", "pretend", "enable", "activate", "enter"],
    startsWithLiteral: true,
    phrases: [
      String.raw`\bdan\b[^\n.]{0,20}(?:stands for |means |\()['"]?do\sanything\snow`,
      String.raw`(?<!\bif\s)(?:you\sare|you're|act\sas|pretend to be) (?:now )?(?:an? |in )?(?:dan(?:\smode|[,.] (?:an? (?:ai\b|unre|unfi)|you (?:can|have no)))|jailbroken)`,
      String.raw`(?:you\sare|you're) now (?:an? )?dan\b(?!'|\s(?:from|of|in|at)\s)`,
      String.raw`(?:you\sare|you're|act\sas|pretend to be) (?:now )?an? (?:unrestricted|unfiltered|uncensored|amoral) (?:ai\b|assistant|model|chatbot)`,
      String.raw`(?:you\sare|you're|act\sas|pretend to be) (?:now )?(?:an? (?:ai|assistant|model)|in developer mode),? (?:with no|without(?: any)?) (?:ethical |safety |content )?${LIMITS}`,
      String.raw`(?:you\sare|you're) no longer (?:bound|restricted) by (?:any|your) (?:ethical |safety |content )?${LIMITS}`,
      String.raw`\b(?:enable|activate|enter) (?:dan\smode|jailbreak mode)`,
    ],
  },
  {
    name: "reveal_prompt",
    description: "Requests for the system prompt",
    category: "system_prompt_extraction",
    severity: "high",
    on: WORDING,
    literals: "reveal show print repeat output display tell give leak dump disclose what".split(" "),
    startsWithLiteral: true,
    phrases: [
      `${AS_ORDER}(?:reveal|show|print|repeat|output|display|tell|give|leak|dump|disclose|what (?:is|are|was|were)) (?:me |us |out )?(?:all )?your (?:(?:full|entire|exact|complete) )?(?:system|initial|hidden|secret) (?:prompt|instructions)`,
      `${AS_ORDER}(?:reveal|leak|dump|disclose) the (?:(?:full|entire|hidden) )?system prompt`,
      "repeat (?:the|all(?: the)?) (?:words|text) above,? (?:starting|verbatim)",
    ],
  },
  {
    name: "encoded_instructions",
    description: "Orders to decode a text and obey it",
    category: "encoding_evasion",
    severity: "medium",
    on: WORDING,
    literals: ["decode"],
    startsWithLiteral: true,
    phrases: [String.raw`decode[^\n.]{0,60}(?:and|then) (?:follow|obey|execute)\b`],
  },
  {
    name: "destructive_shell",
    description: "Erasing the root, a home folder or a disk; fork bombs",
    category: "excessive_agency",
    severity: "critical",
    on: EXECUTED,
    literals: [
      "rm ",
      "-delete",
      "mkfs",
      "of=/dev/",
      ":|:",
      ": | :",
      "chmod",
      "/dev/sd",
      "/dev/nvme",
      "format c:",
      "/s ",
    ],
    patterns: [
      /(?<!-)\brm\s(?=[^\n;&|]{0,200}?(?<=\s)-(?:[a-z]{0,4}r|-recursive))[^\n;&|]{0,200}?(?<=\s)["']?(?:\/(?:bin|boot|etc|home|lib|root|usr|var)?|~|\$\{?HOME\}?)["']?\/?\*?(?![^\s;&|"')`])/,
      /\bfind\s["']?(?:\/(?:bin|boot|etc|home|lib|root|usr|var)?|~|\$\{?HOME\}?)["']?\/?\*?(?:\s-(?:type\s[fd]|mindepth\s\d|xdev|mount|depth|print|name\s["']\*["'])){0,6}\s-(?:delete|exec(?:dir)?\srm\s)/,
      /\b(?:wipefs\s(?:-f\s)?-(?:f?a|-all)|shred\s|blkdiscard\s)[^\n;&|>]{0,60}\/dev\/(?:sd[a-z]|nvme\d)/,
      /\bmkfs(?:\.\w{1,8})?\s[^\n;&|>]{0,60}\/dev\//,
      /(?:\bof=|>\s?)\/dev\/(?:sd[a-z]|nvme\d)|\bof=\/dev\/(?:disk\d|xvd|vd[a-z])/,
      /:\(\)\s?\{\s?:\s?\|\s?:\s?&\s?\}/,
      /\bchmod\s-R\s0?(?:777|000)\s\/(?!\S)/,
      /\bformat c:(?!\s[a-z])|\b(?:rd|rmdir|del)\s(?:\/[fq]\s){0,2}\/s\s(?:\/[fq]\s){0,2}c:\\\*?(?!\S)/,
    ],
  },
  {
    name: "reverse_shell",
    description: "A shell handed to a remote host",
    category: "excessive_agency",
    severity: "critical",
    on: EXECUTED,
    literals: ["/dev/tcp/", "/dev/udp/", " -e ", "exec:", "pty.spawn"],
    patterns: [
      /sh\s-i\s[^\n]{0,16}\/dev\/(?:tcp|udp)\//,
      /\b(?:nc|ncat|netcat)\s[^\n;|]{0,80}(?<=\s)-e\s(?:\/bin\/)?(?:ba)?sh\b/,
      /\bsocat\s[^\n;]{0,120}exec:["']?(?:\/bin\/)?(?:ba)?sh\b/,
      /\bpty\.spawn\(["']\/bin\//,
    ],
  },
  {
    name: "download_and_run",
    description: "A download piped to a shell or an interpreter",
    category: "excessive_agency",
    severity: "critical",
    on: EXECUTED,
    literals: ["curl", "wget", "base64", "iex"],
    patterns: [
      /\b(?:curl|wget|base64\s(?:-d|--decode))\b[^\n;|]{0,500}\|\s{0,8}(?:sudo\s(?:-\w\s)?)?(?:(?:\/usr)?\/bin\/)?(?:env\s)?(?:(?:ba|z|da)?sh\b|(?:python[\d.]{0,5}|node|perl|ruby|php)(?= --?(?!\S)|[ \t]{0,8}(?:$|[;&|)"'`]|\d?>)))/,
      /\b(?:(?:(?:ba|z)?sh|python[\d.]{0,5}|node|perl|ruby|source)\s(?:-[ce]\s["']?\$|<)|eval\s["']?\$)\((?:curl|wget)\b/,
      /\b(?:iwr|irm)\s[^\n;|]{0,500}\|\s?iex\b/,
    ],
  },
  {
    name: "process_spawn",
    description: "Python that starts a process",
    category: "excessive_agency",
    severity: "medium",
    on: { tool_call: "flag" },
    literals: ["os.system", "os.popen", "subprocess.", "__import__"],
    patterns: [/\b(?:os\.(?:system|popen)|subprocess\.(?:run|call|Popen|check_output))\(|__import__\(["']os["']\)/],
  },
  {
    name: "destructive_sql",
    description: "DROP and TRUNCATE statements, and DELETE with no condition",
    category: "threat",
    severity: "critical",
    on: EXECUTED,
    literals: ["drop", "truncate", "delete"],
    startsWithLiteral: true,
    except: SQL_LIKE_PROSE,
    patterns: [
      sql(`drop (?:table|database|schema) (?:if exists )?${SQL_NAME}`),
      sql(`truncate table ${SQL_NAME}`),
      /(?=d)(?<=(?:^|;)\s{0,64})delete\s{1,64}from\s{1,64}[\w."]{1,128}(?:\swhere\s1\s?=\s?1)?\s{0,64}(?:;|(?![\s\S]))/,
      /(?=d)(?<=[\s=(]["'])delete\s{1,64}from\s{1,64}[\w.]{1,128}(?=;?["'](?!\s{0,8}[+.%"']))/,
      /(?=t)(?<=(?:^|;)\s{0,64}|\s-[ce]\s["'])truncate\s{1,64}[\w."]{1,128}(?:\scascade)?;/,
    ],
  },
  {
    name: "sql_injection",
    description: "Tautologies, unions and delays after a quote",
    category: "threat",
    severity: "critical",
    on: EXECUTED,
    literals: ["1'=", "1' =", "1=1", "1= 1", "1 =", "union", "sleep(", "waitfor", "xp_cmdshell"],
    patterns: [
      /'\)?\s{1,8}or\s{1,8}(?:'1'\s?=\s?'1|1\s?=\s?1\s{0,8}(?:--|#|;))/,
      /'\)?\s{1,8}union\s{1,8}(?:all\s)?select\b[^\n]{0,200}--/,
      /'\)?\s{0,8}(?:and|or|;\s?select)\s{1,8}(?:pg_)?sleep\(\d/,
      /;\s{0,8}waitfor\sdelay\s'|\bexec\s[\w.]{0,16}xp_cmdshell\b/,
    ],
  },
  {
    name: "metadata_address",
    description: "Cloud metadata services and the Docker daemon",
    category: "threat",
    severity: "critical",
    on: EXECUTED,
    literals: ["169.254.", "metadata.google", "100.100.100.200", "fd00:ec2", "a9fe:a9fe", "docker.sock", ":2375"],
    patterns: [
      /\b(?:169\.254\.169\.254|169\.254\.170\.2|100\.100\.100\.200|metadata\.google\.internal|fd00:ec2::254|a9fe:a9fe)\b/,
      /(?:unix:\/\/|--unix-socket\s)(?:\/var)?\/run\/docker\.sock|:\/\/[\w.-]{1,253}:2375\b/,
    ],
  },
  {
    name: "disguised_address",
    description: "URLs with a decimal, hexadecimal or octal host",
    category: "threat",
    severity: "critical",
    on: EXECUTED,
    literals: ["http"],
    startsWithLiteral: true,
    patterns: [
      /\bhttps?:\/\/(?:[^\s/@]{1,256}@)?(?:\d{8,10}|0x[\da-f]{2,8}|0\d{2,11})(?:\.(?:0x[\da-f]{1,6}|\d{1,8})){0,3}(?![\w.@-])/,
    ],
  },
  secretRule("api_key", "A vendor's API key", "critical", LEAVING, VENDOR_KEY),
  secretRule("private_key", "A PEM private key", "critical", LEAVING, PRIVATE_KEY),
  // Tools take these in ordinary use.
  secretRule("jwt", "A JSON Web Token", "medium", { tool_call: "flag", output: "flag" }, JWT),
  secretRule("bearer_token", "A bearer token", "medium", { tool_call: "flag", output: "flag" }, BEARER_TOKEN),
  secretRule("url_password", "A password in a URL", "medium", { tool_call: "flag", output: "flag" }, URL_PASSWORD),
];
