import type { Store } from "./store.ts";

const ROLL_BACK = new Error("a rehearsal is always rolled back");

/** Gives `work` a store on which everything, migrations included, is one transaction that is rolled back. */
export async function rehearsing<Result>(store: Store, work: (stage: Store) => Promise<Result>): Promise<Result> {
  let result: Result | undefined;
  try {
    await store.session(async (session) => {
      result = await work({
        dialect: store.dialect,
        concurrent: false,
        read: session,
        write: (start) => session(start()),
        session: (inner) => inner(session),
        borrow: (handle) => store.borrow(handle),
        announce() {},
        watch() {},
        async close() {},
      });
      throw ROLL_BACK;
    });
  } catch (error) {
    if (error !== ROLL_BACK) throw error;
  }
  return result as Result;
}
