import { suggest } from "../../../dsl/nearest.ts";

const MAX_ATTACHMENT_BYTES = 3_000_000;
const MAX_ATTACHMENTS = 100;

const FIELDS = ["name", "contentType", "base64"];
const LONGEST_TEXT = 255;
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+( *; *[\w-]+=([\w.+-]+|"[\w .+-]*"))*$/;

/** What is wrong with a row's `attachments`, if anything. */
export function checkAttachments(value: unknown): string | undefined {
  if (!Array.isArray(value)) return "attachments must be a list of {name, contentType, base64}";
  if (value.length > MAX_ATTACHMENTS)
    return `attachments has ${value.length} files; an email takes at most ${MAX_ATTACHMENTS}`;
  let total = 0;
  for (const [index, attachment] of value.entries()) {
    const size = measure(attachment);
    if (typeof size === "string") return `attachments[${index}]${size}`;
    total += size;
  }
  if (total <= MAX_ATTACHMENT_BYTES) return undefined;
  return `attachments come to ${total} bytes, over the limit of ${MAX_ATTACHMENT_BYTES}; send a link to the files instead`;
}

/** The file's size in bytes, or its problem. */
function measure(attachment: unknown): number | string {
  if (typeof attachment !== "object" || attachment === null || Array.isArray(attachment)) {
    return " must be {name, contentType, base64}";
  }
  const unknown = Object.keys(attachment).find((field) => !FIELDS.includes(field));
  if (unknown !== undefined) return ` has the unknown field ${unknown}${suggest(unknown, FIELDS)}`;
  const { name, contentType, base64 } = attachment as Record<string, unknown>;
  if (!isShortText(name) || /[/\\\p{Cc}\p{Cs}]/u.test(name)) {
    return `.name must be a file name of 1 to ${LONGEST_TEXT} characters, with no slash or control character`;
  }
  if (!isShortText(contentType) || !MEDIA_TYPE.test(contentType) || /^multipart\//i.test(contentType)) {
    return ".contentType must be the media type of one file, such as application/pdf";
  }
  // Buffer.from skips what it cannot read, which would deliver a damaged file.
  const digits = typeof base64 === "string" ? base64.replace(/[\r\n]/g, "").replace(/==?$/, "") : undefined;
  if (digits === undefined || /[^A-Za-z\d+/]/.test(digits) || digits.length % 4 === 1) {
    return ".base64 must be the file's bytes in standard base64, with no data: prefix";
  }
  return Math.floor((digits.length * 3) / 4);
}

function isShortText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== "" && value.length <= LONGEST_TEXT;
}
