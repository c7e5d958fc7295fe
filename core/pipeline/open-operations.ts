import type { Operation } from "./operation.ts";

/** An operation's place among the open ones. It is emptied at the end, so holding it keeps nothing alive. */
export interface OpenPlace {
  operation: Operation | undefined;
  earlier: OpenPlace | undefined;
  later: OpenPlace | undefined;
}

/** A linked list, since a Set builds a new table each time it runs empty, which is after most calls. */
export class OpenOperations {
  size = 0;
  private latest: OpenPlace | undefined;

  add(operation: Operation): OpenPlace {
    const place: OpenPlace = { operation, earlier: this.latest, later: undefined };
    if (this.latest) this.latest.later = place;
    this.latest = place;
    this.size++;
    return place;
  }

  remove(place: OpenPlace): void {
    const { operation, earlier, later } = place;
    if (!operation) return;
    if (earlier) earlier.later = later;
    if (later) later.earlier = earlier;
    else this.latest = earlier;
    place.operation = place.earlier = place.later = undefined;
    this.size--;
  }

  /** Children come before their parents. */
  latestFirst(): Operation[] {
    const operations: Operation[] = [];
    for (let place = this.latest; place; place = place.earlier) operations.push(place.operation as Operation);
    return operations;
  }
}
