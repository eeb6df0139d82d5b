import MailComposer from "nodemailer/lib/mail-composer";
import { encodeWord } from "nodemailer/lib/mime-funcs";
import type { Letter } from "./letter.ts";

/** With its name, a longer value would pass the 998 characters that SMTP allows on a line. */
const LONGEST_HEADER_VALUE = 900;

/** Written here because nodemailer would respell the name and fold the value, and receivers compare both as they stand. */
function headerLine([name, value]: [string, string]): string {
  return `${name}: ${value.length > LONGEST_HEADER_VALUE ? encodeWord(value, "Q", 52).replaceAll(" ", "\r\n ") : value}\r\n`;
}

export async function composeMime(letter: Letter): Promise<Buffer> {
  const composer = new MailComposer({
    from: letter.from,
    to: { address: letter.to },
    // Left as it is, text in the form of an encoded word would be decoded by the reader's mail program.
    subject: letter.subject.includes("=?") ? encodeWord(letter.subject, "Q", 52) : letter.subject,
    messageId: letter.messageId,
    text: letter.text,
    html: letter.html,
    // Any encoding but base64 would change the line ends of a text file.
    attachments: letter.attachments.map(({ name, contentType, base64 }) => ({
      filename: name,
      contentType,
      contentDisposition: "attachment",
      contentTransferEncoding: "base64",
      content: Buffer.from(base64, "base64"),
    })),
    disableFileAccess: true,
    disableUrlAccess: true,
  });
  const ownHeaders = Object.entries(letter.headers).map(headerLine).join("");
  return Buffer.concat([Buffer.from(ownHeaders), await composer.compile().build()]);
}
