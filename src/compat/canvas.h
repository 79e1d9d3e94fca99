#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

struct _cairo;          // NOLINT(bugprone-reserved-identifier)
struct _cairo_surface;  // NOLINT(bugprone-reserved-identifier)

namespace footfall {

enum class ImageFormat { kPng, kSvg, kPdf };

// A white page to draw on, the same for every format. y grows downwards.
class Canvas {
 public:
  struct Point {
    double x;
    double y;
  };

  struct Ink {
    uint32_t rgb;
    double opacity = 1;
  };

  struct Font {
    double size;
    uint32_t rgb = 0x222222;
    bool is_bold = false;
  };

  // Text alignments: the fraction of the text's width that lies before its anchor point.
  static constexpr double kLeft = 0;
  static constexpr double kCentre = 0.5;
  static constexpr double kRight = 1;

  Canvas(ImageFormat format, double width, double height);
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas();

  void line(std::span<const Point> points, Ink ink, double width);
  void line(Point from, Point to, Ink ink, double width);
  void fill(std::span<const Point> corners, Ink ink);
  void box(Point corner, Point opposite, Ink ink);
  void dot(Point centre, double radius, Ink ink);

  // The text is centred vertically on `at`. Upright text reads from bottom to top.
  void text(Point at, std::string_view words, const Font& font, double alignment = kLeft,
            bool is_upright = false);
  double width_of(std::string_view words, const Font& font);

  // Returns the contents of the image file.
  std::string finish();

 private:
  void choose(Ink ink);
  void choose(const Font& font);
  void trace(std::span<const Point> points);

  ImageFormat format_;
  std::string bytes_;
  _cairo_surface* surface_;
  _cairo* cairo_;
};

}  // namespace footfall
