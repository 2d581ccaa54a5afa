// The page loads uPlot as a plain script.
declare const uPlot: typeof import("uplot");
