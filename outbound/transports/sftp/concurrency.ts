/** For one user on one server: below the ten unfinished logins at which OpenSSH starts to drop connections. */
export const SFTP_SESSIONS = 8;
