export type Environment = Readonly<Record<string, string | undefined>>;

export type MailSettings = { sender: string; fromName?: string } & (
  | { transport: "log" }
  | {
      transport: "smtp";
      host: string;
      port: number;
      username?: string;
      password?: string;
      tls: "starttls" | "implicit" | "none";
    }
  | {
      transport: "graph";
      tenantId: string;
      clientId: string;
      clientSecret: string;
      authorityHost: string;
      graphUrl: string;
    }
);

export interface Settings {
  database: string;
  packs?: string;
  http: { host: string; port: number } | "off";
  apiToken?: string;
  adminToken?: string;
  /** Token by tag. */
  agentTokens: Map<string, string>;
  /** An agent's own token. */
  agentToken?: string;
  logLevel: string;
  enabled: boolean;
  /** Entries that have been checked, trimmed and freed of blanks. */
  emailAllowlist: string[];
  webhookAllowlist: string[];
  sftpAllowlist: string[];
  privateHosts: string[];
  pollMs: number;
  startupDelayMs: number;
  maxAttempts: number;
  maxPayloadBytes: number;
  timeoutMs: number;
  leaseMs: number;
  backoffBaseMs: number;
  concurrency: number;
  destinationConcurrency: number;
  webhookSigningSecrets: string[];
  retentionDays?: number;
  mail?: MailSettings;
  /** `MEMQL_OUTBOUND_CREDENTIAL_NAME` by `NAME`. */
  credentials: Map<string, string>;
  credentialsDir?: string;
  /** `MEMQL_VAR_NAME` by `NAME`. */
  variables: Map<string, string>;
  /** One for each unknown `MEMQL_*` name. */
  warnings: string[];
}
