import * as attr from "../attributes.ts";
import { Operation, type OperationOptions, spanName } from "./operation.ts";
import type { MaybePromise } from "./verdict.ts";

export interface Retrieval extends OperationOptions {
  /** The index, collection or retriever that is searched. */
  readonly source?: string;
  readonly query?: string;
  readonly topK?: number;
}

export interface RetrievedDocument {
  readonly id?: string;
  readonly score?: number;
  readonly content?: string;
}

/** One search of a document store. */
export class RetrievalOperation extends Operation {
  constructor(retrieval: Retrieval) {
    const { source, query, topK } = retrieval;
    super("other", spanName("retrieval", source), retrieval);
    this.start({
      [attr.ATTR_OPERATION]: "retrieval",
      [attr.ATTR_DATA_SOURCE_ID]: source,
      [attr.ATTR_REQUEST_TOP_K]: topK,
      ...retrieval.attributes,
    });
    this.capture((fields, recorder) => {
      if (typeof query === "string") fields[attr.ATTR_RETRIEVAL_QUERY] = recorder.text(query);
    });
  }

  /** Runs the search. `documentsOf` is called only if content is captured. */
  async run<Result>(
    search: () => MaybePromise<Result>,
    documentsOf: (result: Result) => readonly RetrievedDocument[],
  ): Promise<Result> {
    try {
      const result = await this.enter(search);
      this.capture((fields, recorder) => {
        fields[attr.ATTR_RETRIEVAL_DOCUMENTS] = recorder.value(documentsOf(result));
      });
      this.end();
      return result;
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }
}
