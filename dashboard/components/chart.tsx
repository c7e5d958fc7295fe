import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Overview } from "../../collector/api-types.ts";
import { dayAndTime } from "../format.ts";
import { timeTicks } from "./time-ticks.ts";

export type Bucket = Overview["series"][number];

export interface Series {
  readonly name: string;
  /** A class that sets the colour. */
  readonly hue: string;
  value(bucket: Bucket): number | null;
  /** For where the number alone would mislead. */
  describe?(bucket: Bucket): string;
}

export interface ChartSpec {
  readonly title: string;
  readonly headline: ComponentChildren;
  readonly note?: string;
  readonly shape: "bars" | "lines";
  readonly series: readonly Series[];
  /** The least that the axis reaches. */
  readonly floor: number;
  format(value: number): string;
  /** Whether a bucket's true value is above what is drawn. */
  isPartial?(bucket: Bucket): boolean;
  open(bucket: Bucket): void;
}

const HEIGHT = 100;

/** The next round number whose half is round too. */
function axisTop(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/** Stacked from the bottom, one path for each series. */
function barsPath(buckets: Bucket[], series: readonly Series[], layer: number, scale: number): string {
  return buckets
    .map((bucket, x) => {
      const heights = series.slice(0, layer + 1).map(({ value }) => (value(bucket) ?? 0) * scale);
      const top = HEIGHT - heights.reduce((sum, height) => sum + height);
      return heights[layer] ? `M${x + 0.14} ${top}h.72v${heights[layer]}h-.72z` : "";
    })
    .join("");
}

/** Broken where there is no value. A point with no neighbour is a level stroke across its bucket. */
function linePath(buckets: Bucket[], { value }: Series, scale: number): string {
  const values = buckets.map(value);
  const isGap = (x: number): boolean => (values[x] ?? null) === null;
  return values
    .map((y, x) => {
      if (y === null) return "";
      const height = HEIGHT - y * scale;
      if (isGap(x - 1) && isGap(x + 1)) return `M${x} ${height}h1`;
      return `${isGap(x - 1) ? "M" : "L"}${x + 0.5} ${height}`;
    })
    .join("");
}

export function Chart({ spec, overview }: { spec: ChartSpec; overview: Overview }): VNode {
  const { title, series, shape, format } = spec;
  const { series: buckets, from_ms, to_ms } = overview;
  const [place, setPlace] = useState<number | undefined>(undefined);
  const heightOf = (bucket: Bucket): number =>
    series.map(({ value }) => value(bucket) ?? 0).reduce((a, b) => (shape === "bars" ? a + b : Math.max(a, b)));
  const top = axisTop(Math.max(spec.floor, ...buckets.map(heightOf)));
  const last = buckets.length - 1;
  const active = place === undefined ? undefined : buckets[place];
  const reading = (line: Series, bucket: Bucket): string => line.describe?.(bucket) ?? format(line.value(bucket) ?? 0);
  const moveTo = (next: number): void => setPlace(Math.max(0, Math.min(last, next)));

  /** A tap moves no pointer first, so the event itself says which bucket it means. */
  function placeAt({ clientX, currentTarget }: MouseEvent): number {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return Math.max(0, Math.min(last, Math.floor(((clientX - left) / width) * buckets.length)));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const from = place ?? last;
    const next = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (event.key === "Enter" && active) spec.open(active);
    if (next === undefined) return;
    event.preventDefault();
    moveTo(next);
  }

  return (
    <section class="card chart" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="legend">
          {spec.isPartial && buckets.some(spec.isPartial) && <span class="swatch warning">Has unpriced calls</span>}
          {series.length > 1 &&
            series.map(({ name, hue }) => (
              <span key={name} class={`swatch ${hue}`}>
                {name}
              </span>
            ))}
        </span>
        <p>
          <strong>{spec.headline}</strong> {spec.note}
        </p>
      </header>
      <div class="y-axis" aria-hidden="true">
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>0</span>
      </div>
      <div
        class="plot"
        role="slider"
        tabIndex={0}
        aria-label={`${title} over time`}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={place ?? last}
        aria-valuetext={
          active &&
          `${dayAndTime(active.start_ms)}: ${series.map((line) => `${line.name} ${reading(line, active)}`).join(", ")}`
        }
        onPointerMove={(event) => moveTo(placeAt(event))}
        onPointerLeave={() => setPlace(undefined)}
        onFocus={() => setPlace(place ?? last)}
        onBlur={() => setPlace(undefined)}
        onClick={(event) => spec.open(buckets[event.detail === 0 ? (place ?? last) : placeAt(event)] as Bucket)}
        onKeyDown={onKeyDown}
      >
        <svg viewBox={`0 0 ${buckets.length} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
          <path class="grid" d={[0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${buckets.length}`).join("")} />
          {active && <rect class="cursor" x={place} width="1" height={HEIGHT} />}
          {series.map((line, layer) => (
            <path
              key={line.name}
              class={`${shape} ${line.hue}`}
              d={
                shape === "bars"
                  ? barsPath(buckets, series, layer, HEIGHT / top)
                  : linePath(buckets, line, HEIGHT / top)
              }
            />
          ))}
          <path
            class="bars warning"
            d={buckets
              .map((bucket, x) => (spec.isPartial?.(bucket) ? `M${x + 0.14} ${HEIGHT + 2}h.72v3h-.72z` : ""))
              .join("")}
          />
        </svg>
        {active && (
          <div class={`tooltip ${(place ?? 0) > last / 2 ? "left" : "right"}`}>
            <time>{dayAndTime(active.start_ms)}</time>
            {series.map((line) => (
              <p key={line.name}>
                <span class={`swatch ${line.hue}`}>{line.name}</span>
                <b>{reading(line, active)}</b>
              </p>
            ))}
          </div>
        )}
      </div>
      <div class="x-axis" aria-hidden="true">
        {timeTicks(from_ms, to_ms).map(({ share, label }) => (
          <span key={share} style={{ left: `${share * 100}%` }}>
            {label}
          </span>
        ))}
      </div>
    </section>
  );
}
