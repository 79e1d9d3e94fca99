#include "compat/figure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "compat/axis.h"
#include "output/text_layout.h"

namespace footfall {

namespace {

using Point = Canvas::Point;
using Quantity = SeriesOutline::Quantity;

constexpr double kWidth = 1200;
constexpr double kLeft = 100;
constexpr double kRight = 1010;
constexpr double kLegendLeft = kRight + 22;
constexpr double kLegendRow = 18;
constexpr double kFirstTop = 118;
constexpr double kPanelHeight = 168;
constexpr double kPanelStep = 232;
constexpr double kHeight = kFirstTop + double{Quantity::kQuantities} * kPanelStep;
constexpr uint64_t kMostWindowsWithDots = 64;

constexpr Canvas::Font kTitle{20, 0x111111, true};
constexpr Canvas::Font kHeading{14, 0x111111, true};
constexpr Canvas::Font kLabel{12};
constexpr Canvas::Font kNote{12, 0x555555};

// Sizes are pale areas, from cool to warm; threads are dark lines over them.
constexpr std::array<uint32_t, kSizeClasses> kSizeColours = {
    0xc5b3e0, 0x9ec3e6, 0xa5dbd3, 0xd5e8b0, 0xf9e79b, 0xf8c189, 0xeea0a0, 0xc9c9c9};
constexpr std::array<uint32_t, 10> kThreadColours = {0x14508c, 0xc8460a, 0x00785a, 0x9b2d82,
                                                     0x8c6400, 0x2896d2, 0x222222, 0xdc5a8c,
                                                     0x5a8c1e, 0x6e5abe};

constexpr std::array<const char*, Quantity::kQuantities> kHeadings = {
    "Reads", "Writes", "Working set, exact", "Working set, estimated by HyperLogLog",
    "Absolute error of the estimate"};

class Figure {
 public:
  Figure(const SeriesOutline& outline, ImageFormat format)
      : outline_(outline),
        canvas_(format, kWidth, kHeight),
        span_(static_cast<double>(outline.last_window) + 1) {}

  std::string draw(const std::string& source) {
    draw_title(source);
    for (size_t i = 0; i < Quantity::kQuantities; ++i) draw_panel(static_cast<Quantity>(i));
    canvas_.text({(kLeft + kRight) / 2, bottom_ + 42}, "Window number, for each thread", kLabel,
                 Canvas::kCentre);
    draw_thread_legend();
    return canvas_.finish();
  }

 private:
  // Window n is the column from n - 0.5 to n + 0.5.
  double x_of(double window) const { return kLeft + (window + 0.5) / span_ * (kRight - kLeft); }
  double y_of(double value) const {
    return bottom_ - std::min(value / ceiling_, 1.0) * kPanelHeight;
  }
  double edge_of(size_t bucket) const {
    return x_of(
        std::min(static_cast<double>(bucket) * static_cast<double>(outline_.windows_per_bucket),
                 span_) -
        0.5);
  }
  static double top_of(Quantity quantity) {
    return kFirstTop + static_cast<double>(quantity) * kPanelStep;
  }
  double peak(Quantity quantity) const { return outline_.peaks[quantity].value; }
  bool has_threads() const { return outline_.curves.size() > 1; }

  void draw_title(const std::string& source) {
    constexpr size_t kMostNameColumns = 48;
    const SeriesInfo& info = outline_.info;
    canvas_.text({kLeft, 34},
                 "Memory use over time: " +
                     fit(info.command.empty() ? source : info.command, kMostNameColumns),
                 kTitle);
    std::string facts = counted(outline_.windows, "window");
    if (info.window_accesses != 0) facts += " of " + counted(info.window_accesses, "access");
    if (!outline_.curves.back().is_shared)
      facts += ", " + counted(outline_.curves.size(), "thread");
    facts += ".";
    if (outline_.windows_per_bucket > 1) {
      facts += fmt::format(" Each point is the mean of {}; the band spans their least and most.",
                           with_commas(outline_.windows_per_bucket));
    }
    canvas_.text({kLeft, 62}, facts, kNote);
  }

  std::string unit_of(Quantity quantity) const {
    if (quantity <= Quantity::kWrites) return "Accesses in a window";
    const uint32_t bytes = outline_.info.cache_line_bytes;
    return bytes == 0 ? "Cache lines" : "Lines of " + short_bytes(bytes);
  }

  std::string describe_peak(Quantity quantity) const {
    const SeriesOutline::Peak& top = outline_.peaks[quantity];
    const auto whole = [](double value) {
      return static_cast<uint64_t>(std::min(std::round(value), 1e19));
    };
    std::string text = "Peak " + (quantity >= Quantity::kEstimated && top.value < 100
                                      ? fmt::format("{:.1f}", top.value)
                                      : with_commas(whole(top.value)));
    if ((quantity == Quantity::kExact || quantity == Quantity::kEstimated) &&
        outline_.info.cache_line_bytes != 0) {
      text += " (" + short_bytes(whole(top.value * outline_.info.cache_line_bytes)) + ")";
    }
    text += " in window " + with_commas(top.window);
    return has_threads() ? fmt::format("{} of thread {}", text, top.thread) : text;
  }

  void draw_panel(Quantity quantity) {
    const double top = top_of(quantity);
    bottom_ = top + kPanelHeight;
    // A working set of 0 was not measured, since every window touches a cache line.
    const bool is_measured = quantity == Quantity::kError
                                 ? peak(Quantity::kExact) > 0 && peak(Quantity::kEstimated) > 0
                                 : quantity <= Quantity::kWrites || peak(quantity) > 0;
    const bool shares_scale = quantity == Quantity::kExact || quantity == Quantity::kEstimated;
    const double most = !is_measured ? 0
                        : shares_scale
                            ? std::max(peak(Quantity::kExact), peak(Quantity::kEstimated))
                            : peak(quantity);
    const std::vector<Tick> ticks = ticks_up_to(most, 5);
    ceiling_ = ticks.back().value;

    canvas_.text({kLeft, top - 16}, kHeadings[quantity], kHeading);
    if (quantity <= Quantity::kWrites) draw_sizes(quantity);
    draw_axes(quantity, ticks);
    if (!is_measured) {
      return canvas_.text({(kLeft + kRight) / 2, top + kPanelHeight / 2}, "Not in this input",
                          kNote, Canvas::kCentre);
    }
    if (peak(quantity) > 0)
      canvas_.text({kRight, top - 16}, describe_peak(quantity), kNote, Canvas::kRight);
    for (size_t i = outline_.curves.size(); i-- > 0;)
      draw_curve(outline_.curves[i], quantity, colour_of(i));
  }

  void draw_axes(Quantity quantity, const std::vector<Tick>& ticks) {
    constexpr Canvas::Ink kGrid{0x000000, 0.1};
    constexpr Canvas::Ink kAxis{0x444444};
    for (const Tick& tick : ticks) {
      canvas_.line({kLeft, y_of(tick.value)}, {kRight, y_of(tick.value)}, kGrid, 0.8);
      canvas_.text({kLeft - 8, y_of(tick.value)}, tick.label, kLabel, Canvas::kRight);
    }
    for (const Tick& tick : ticks_up_to(span_ - 1, 12)) {
      if (tick.value > span_ - 1) break;
      canvas_.line({x_of(tick.value), bottom_}, {x_of(tick.value), bottom_ + 5}, kAxis, 1);
      canvas_.text({x_of(tick.value), bottom_ + 16}, tick.label, kLabel, Canvas::kCentre);
    }
    canvas_.line(std::array{Point{kLeft, bottom_ - kPanelHeight}, Point{kLeft, bottom_},
                            Point{kRight, bottom_}},
                 kAxis, 1);
    canvas_.text({kLeft - 72, bottom_ - kPanelHeight / 2}, unit_of(quantity), kLabel,
                 Canvas::kCentre, true);
  }

  // Draws the access sizes as stacked areas, the smallest lowest. Each area extends down to the
  // axis and is painted over by the next, so that no seam shows between them.
  void draw_sizes(Quantity direction) {
    Point legend{kLegendLeft, top_of(direction) + 6};
    bool has_any = false;
    for (size_t size = kSizeClasses; size-- > 0 && outline_.info.has_sizes;) {
      std::vector<Point> area = {{kLeft, bottom_}};
      bool occurs = false;
      for (size_t i = 0; i < outline_.sizes.size(); ++i) {
        const SeriesOutline::SizeBucket& bucket = outline_.sizes[i];
        double sum = 0;
        for (size_t below = 0; below <= size; ++below) sum += bucket.sums[direction][below];
        occurs |= bucket.sums[direction][size] > 0;
        const double y = y_of(sum / static_cast<double>(std::max<uint64_t>(bucket.windows, 1)));
        area.insert(area.end(), {{edge_of(i), y}, {edge_of(i + 1), y}});
      }
      if (!occurs) continue;
      area.push_back({area.back().x, bottom_});
      canvas_.fill(area, {kSizeColours[size]});

      if (!std::exchange(has_any, true))
        canvas_.text(legend, has_threads() ? "Sizes, mean of threads" : "Sizes", kNote);
      legend.y += kLegendRow;
      canvas_.box({legend.x, legend.y - 6}, {legend.x + 22, legend.y + 6}, {kSizeColours[size]});
      canvas_.text({legend.x + 30, legend.y},
                   size + 1 == kSizeClasses ? "Other" : counted(1U << size, "byte"), kLabel);
    }
    if (!has_any && peak(direction) > 0) canvas_.text(legend, "The input has no sizes", kNote);
  }

  uint32_t colour_of(size_t curve) const {
    return outline_.curves[curve].is_shared ? 0x888888
                                            : kThreadColours[curve % kThreadColours.size()];
  }

  // The curve has a gap wherever the thread has no windows.
  void draw_curve(const SeriesOutline::Curve& curve, Quantity quantity, uint32_t colour) {
    const auto& buckets = curve.buckets;
    for (size_t i = 0; i < buckets.size(); ++i) {
      std::vector<Point> means;
      std::vector<Point> mosts;
      std::vector<Point> leasts;
      for (; i < buckets.size() && buckets[i].windows > 0; ++i) {
        const SeriesOutline::Extent& extent = buckets[i].extents[quantity];
        const double x = (edge_of(i) + edge_of(i + 1)) / 2;
        means.push_back({x, y_of(extent.sum / static_cast<double>(buckets[i].windows))});
        mosts.push_back({x, y_of(extent.max)});
        leasts.push_back({x, y_of(extent.min)});
      }
      if (outline_.windows_per_bucket > 1 || curve.is_shared) {
        // Stroking the band's edge keeps a peak visible even if it is one window wide.
        std::vector<Point> band = mosts;
        band.insert(band.end(), leasts.rbegin(), leasts.rend());
        // Many bands together must not hide the sizes under them.
        canvas_.fill(band, {colour, 0.14 / static_cast<double>(outline_.curves.size())});
        canvas_.line(band, {colour, 0.5}, 0.6);
      }
      canvas_.line(means, {colour}, buckets.size() > 256 ? 1 : 1.6);
      if (outline_.last_window < kMostWindowsWithDots || means.size() == 1) {
        for (const Point& point : means) canvas_.dot(point, 2.8, {colour});
      }
    }
  }

  void draw_thread_legend() {
    constexpr size_t kMostRows = 30;
    Point at{kLegendLeft, top_of(Quantity::kExact) + 6};
    canvas_.text(at, "Lines, in every panel", kNote);
    const size_t shown = std::min(outline_.curves.size(), kMostRows);
    for (size_t i = 0; i < shown; ++i) {
      at.y += kLegendRow;
      canvas_.line(at, {at.x + 22, at.y}, {colour_of(i)}, 2.5);
      const ThreadId thread = outline_.curves[i].thread;
      canvas_.text(
          {at.x + 30, at.y},
          thread == 0 && !has_threads() ? "All accesses" : fmt::format("Thread {}", thread),
          kLabel);
    }
    if (shown == outline_.curves.size()) return;
    canvas_.text({at.x, at.y + kLegendRow}, "and more; see --thread", kNote);
  }

  const SeriesOutline& outline_;
  Canvas canvas_;
  double span_;  // in windows
  // The bottom y and the top axis value of the panel that is being drawn.
  double bottom_ = 0;
  double ceiling_ = 1;
};

}  // namespace

std::string render_figure(const SeriesOutline& outline, const std::string& source,
                          ImageFormat format) {
  return Figure(outline, format).draw(source);
}

}  // namespace footfall
