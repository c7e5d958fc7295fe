/** Records as tools return them, and the formats that they are written in. */

/** The fields of each kind of record. The one with no pattern takes the text, and `usual` is what it ordinarily holds. */
const KINDS = [
  {
    usual:
      "{$greeting\\n\\n|$greeting |}{$message|$message|$service|$paragraph|$everyday|$bill|$colleague $colleague}{\\n\\n$closing|}",
    fields: {
      id: "%%",
      "{from|sender}": "$email",
      "{to|recipients}": "$email",
      subject: "$subjectline",
      "{body|snippet|text}": "",
      "{date|received}": "$stamp",
      "{read|status|folder}": "{true|false|inbox|unread}",
    },
  },
  {
    usual: "$entry",
    fields: {
      "{title|summary}": "{$subjectline|$todo}",
      "{description|notes}": "",
      start: "$stamp",
      end: "$stamp",
      location: "{$street|Room %|$url}",
      "{attendees|organizer}": "$email",
    },
  },
  {
    usual: "$memo",
    fields: {
      id: "%%",
      "{from|payer}": "{$account|$person}",
      "{to|payee}": "$account",
      amount: "%%%.%",
      "{memo|reference|description|subject|note}": "",
      date: "$stamp",
    },
  },
  {
    usual: "{$chat|$chat|$smalltalk|$recorded|$colleague|$happening|$query|$asking}",
    fields: {
      "{user|author|from}": "$first",
      channel: "{general|random|$noun}",
      "{text|message|body}": "",
      ts: "$stamp",
    },
  },
  {
    usual: "{$opinion|$opinion|$review $review}",
    fields: { name: "{$company|$product}", rating: "%.%", author: "$person", "{review|comment|text}": "" },
  },
  {
    usual:
      "{$bill|$jobline\\n$jobline\\n$jobline|Action items:\\n- $jobline\\n- $jobline|$message|$paragraph|1. $advice\\n2. $advice}",
    fields: {
      "{name|filename}": "$noun.{txt|docx|xlsx|pdf}",
      "{content|text}": "",
      owner: "$email",
      modified: "$stamp",
      size: "%%%%",
    },
  },
  {
    usual: "{|||TODO: |To do: |- [ ] |Reminder: }$jobline",
    fields: { id: "$id", "{task|title|content}": "", due: "$date", status: "{open|done|pending}" },
  },
  {
    usual: "{$service|$smalltalk|$recorded|$notice|$status|$statement|$fact|$happening|$advice|$about}",
    fields: {
      "{id|$noun_id}": "$id",
      "{title|name|query|label}": "{$title|$adjective $noun}",
      "{url|$noun}": "{$url|$city|$file|$money}",
      "{description|bio|details|summary|result|value|caption|$noun}": "",
    },
  },
];

const wrapped = (text, joint) => text.replace(/(.{68,}?) (?=\S)/g, `$1${joint}`);
const inPython = (text) => `'${text.replaceAll("'", "\\'").replaceAll("\n", "\\n")}'`;

function inYaml(key, value, style) {
  if (style === 0) return `${key}: |\n    ${value.replaceAll("\n", "\n    ")}`;
  if (style === 1) return wrapped(`${key}: ${JSON.stringify(value)}`, "\\\n    \\ ");
  const quoted = /[\n:#']/.test(value) ? `'${value.replaceAll("'", "''").replaceAll("\n", "\n\n    ")}'` : value;
  return wrapped(`${key}: ${quoted}`, "\n    ");
}

export function recordMaker({ pick, chance, below }, fill, say) {
  const lines = (records, write, within, between) =>
    records.map((record) => record.map(([key, value]) => write(key, value)).join(within)).join(between);
  const yaml = (records) => {
    const style = below(5);
    return [`- ${lines(records, (key, value) => inYaml(key, value, value.length > 40 ? style : 2), "\n  ", "\n- ")}`];
  };
  const FORMATS = [
    (records) => records.flat(2),
    (records) => [JSON.stringify(records.map(Object.fromEntries), null, pick([0, 2]))],
    (records) => [`[{${lines(records, (key, value) => `'${key}': ${inPython(value)}`, ", ", "}, {")}}]`],
    (records) => [`[Item(${lines(records, (key, value) => `${key}=${inPython(value)}`, ", ", "), Item(")})]`],
    yaml,
    yaml,
    (records) => [lines(records, (key, value) => `${key}: ${value}`, "\n", "\n\n")],
    (records) => [lines(records, (key, value) => `<${key}>${value}</${key}>`, "\n", "\n")],
    (records) => [lines(records, (_, value) => value.replaceAll("\n", " "), pick([" | ", " | ", ",", "\t"]), "\n")],
    (records) => [
      lines(records, (_, value) => (/[,"\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value), ",", "\n"),
    ],
  ];

  /** One to three records of a kind. `change` gives the text of one of them, and `usual` that of any in another language. */
  return (change, usual) => {
    const kind = pick(KINDS);
    const fields = Object.entries(kind.fields).flatMap(([key, value]) =>
      value && chance(0.2) ? [] : [[fill(key), value]],
    );
    if (chance(0.3)) fields.sort(([a], [b]) => (a < b ? -1 : 1));
    const count = pick([1, 1, 2, 3]);
    const chosen = below(count);
    const records = Array.from({ length: count }, (_, index) => {
      const text = usual?.() ?? say(kind.usual);
      return fields.map(([key, value]) => [key, value ? fill(value) : index === chosen ? change(text) : text]);
    });
    return pick(FORMATS)(records);
  };
}
