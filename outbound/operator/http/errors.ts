/** Every failure leaves the server as `{error: {code, message}}`. */
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { type ErrorCode, MemqlError } from "../../../dsl/errors.ts";

type HttpCode = "unauthorized" | "payloadTooLarge" | "unsupportedMediaType" | "internal";

export const STATUS_BY_CODE = {
  invalidArgument: 400,
  unauthorized: 401,
  forbidden: 403,
  notFound: 404,
  unknownName: 404,
  conflict: 409,
  payloadTooLarge: 413,
  unsupportedMediaType: 415,
  runFailed: 422,
  limitExceeded: 422,
  databaseUnavailable: 503,
  // Not 503, which proxies and clients repeat unasked.
  commitUnknown: 500,
  databaseFailed: 500,
  incompatibleSchema: 500,
  invalidPack: 500,
  invalidSetting: 500,
  misuse: 500,
  internal: 500,
} satisfies Record<ErrorCode | HttpCode, number>;

export function sendError(reply: FastifyReply, code: ErrorCode | HttpCode, message: string): void {
  if (code === "unauthorized") reply.header("www-authenticate", "Bearer");
  if (code === "databaseUnavailable") reply.header("retry-after", "1");
  reply.code(STATUS_BY_CODE[code]).send({ error: { code, message } });
}

export function errorHandler(log: Logger) {
  return (error: FastifyError | MemqlError, request: FastifyRequest, reply: FastifyReply): void => {
    if (error instanceof MemqlError) {
      if (STATUS_BY_CODE[error.code] === 500) log.error({ code: error.code }, error.message);
      sendError(reply, error.code, error.message);
    } else if (error.statusCode === 413) {
      const limit = request.routeOptions.bodyLimit;
      sendError(
        reply,
        "payloadTooLarge",
        `the request is over this route's limit of ${limit} bytes; send less at once`,
      );
    } else if (error.statusCode === 415) {
      sendError(reply, "unsupportedMediaType", "the request is not JSON; send it with Content-Type: application/json");
    } else if (error.statusCode !== undefined && error.statusCode < 500) {
      sendError(reply, "invalidArgument", error.message);
    } else {
      log.error({ err: error, route: request.routeOptions.url }, "an HTTP request failed");
      sendError(reply, "internal", "the request failed unexpectedly; the node's log has the cause");
    }
  };
}
