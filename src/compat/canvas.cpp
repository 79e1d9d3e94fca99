#include "compat/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <cairo.h>

#include <array>
#include <numbers>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

constexpr double kPixelsPerUnit = 1.5;
constexpr double kPointsPerUnit = 0.72;

cairo_status_t append(void* bytes, const unsigned char* data, unsigned length) {
  static_cast<std::string*>(bytes)->append(reinterpret_cast<const char*>(data), length);
  return CAIRO_STATUS_SUCCESS;
}

double scale_of(ImageFormat format) {
  return format == ImageFormat::kPng ? kPixelsPerUnit : kPointsPerUnit;
}

cairo_surface_t* make_surface(ImageFormat format, double width, double height, std::string& bytes) {
  width *= scale_of(format);
  height *= scale_of(format);
  if (format == ImageFormat::kSvg)
    return cairo_svg_surface_create_for_stream(append, &bytes, width, height);
  if (format == ImageFormat::kPdf)
    return cairo_pdf_surface_create_for_stream(append, &bytes, width, height);
  return cairo_image_surface_create(CAIRO_FORMAT_RGB24, static_cast<int>(width),
                                    static_cast<int>(height));
}

// Cairo fails the whole page if text has a character that it rejects, such as U+FFFF.
std::string drawable(std::string_view words) {
  std::string text = printable(words);
  for (size_t at = 0; (at = text.find_first_of("\xef\xf0\xf1\xf2\xf3\xf4", at)) != text.npos;) {
    text.replace(at, text[at] == '\xef' ? 3 : 4, "?");
  }
  return text;
}

}  // namespace

Canvas::Canvas(ImageFormat format, double width, double height)
    : format_(format),
      surface_(make_surface(format, width, height, bytes_)),
      cairo_(cairo_create(surface_)) {
  cairo_scale(cairo_, scale_of(format), scale_of(format));
  cairo_set_line_join(cairo_, CAIRO_LINE_JOIN_ROUND);
  cairo_font_options_t* const options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
  cairo_set_font_options(cairo_, options);
  cairo_font_options_destroy(options);
  box({0, 0}, {width, height}, {0xffffff});
}

Canvas::~Canvas() {
  cairo_destroy(cairo_);
  cairo_surface_destroy(surface_);
}

void Canvas::choose(Ink ink) {
  const auto channel = [&](unsigned shift) { return (ink.rgb >> shift & 0xff) / 255.0; };
  cairo_set_source_rgba(cairo_, channel(16), channel(8), channel(0), ink.opacity);
}

void Canvas::choose(const Font& font) {
  choose(Ink{font.rgb});
  cairo_select_font_face(cairo_, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         font.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(cairo_, font.size);
}

void Canvas::trace(std::span<const Point> points) {
  cairo_new_path(cairo_);
  for (const Point& point : points) cairo_line_to(cairo_, point.x, point.y);
}

void Canvas::line(std::span<const Point> points, Ink ink, double width) {
  choose(ink);
  trace(points);
  cairo_set_line_width(cairo_, width);
  cairo_stroke(cairo_);
}

void Canvas::line(Point from, Point to, Ink ink, double width) {
  line(std::array{from, to}, ink, width);
}

void Canvas::fill(std::span<const Point> corners, Ink ink) {
  choose(ink);
  trace(corners);
  cairo_fill(cairo_);
}

void Canvas::box(Point corner, Point opposite, Ink ink) {
  fill(std::array{corner, Point{opposite.x, corner.y}, opposite, Point{corner.x, opposite.y}}, ink);
}

void Canvas::dot(Point centre, double radius, Ink ink) {
  choose(ink);
  cairo_new_path(cairo_);
  cairo_arc(cairo_, centre.x, centre.y, radius, 0, 2 * std::numbers::pi);
  cairo_fill(cairo_);
}

double Canvas::width_of(std::string_view words, const Font& font) {
  choose(font);
  cairo_text_extents_t extents{};
  cairo_text_extents(cairo_, drawable(words).c_str(), &extents);
  return extents.x_advance;
}

void Canvas::text(Point at, std::string_view words, const Font& font, double alignment,
                  bool is_upright) {
  constexpr double kHalfCapitalHeight = 0.36;
  const double width = width_of(words, font);
  cairo_save(cairo_);
  cairo_translate(cairo_, at.x, at.y);
  if (is_upright) cairo_rotate(cairo_, -std::numbers::pi / 2);
  cairo_move_to(cairo_, -alignment * width, kHalfCapitalHeight * font.size);
  cairo_show_text(cairo_, drawable(words).c_str());
  cairo_restore(cairo_);
}

std::string Canvas::finish() {
  cairo_status_t status = cairo_status(cairo_);
  if (status == CAIRO_STATUS_SUCCESS && format_ == ImageFormat::kPng) {
    status = cairo_surface_write_to_png_stream(surface_, append, &bytes_);
  }
  cairo_surface_finish(surface_);
  if (status == CAIRO_STATUS_SUCCESS) status = cairo_surface_status(surface_);
  if (status != CAIRO_STATUS_SUCCESS) {
    throw Error(std::string("cannot draw the figure: ") + cairo_status_to_string(status));
  }
  return std::move(bytes_);
}

}  // namespace footfall
