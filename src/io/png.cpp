// PNG files, through libpng.
#include <png.h>

#include <bit>
#include <exception>

#include "core/report.hpp"
#include "io/file.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/tensor/creation.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::io;

constexpr bool swaps_bytes = std::endian::native == std::endian::little;

/// libpng's state for one file. It reports a failure by `longjmp`, which skips destructors, so
/// every call goes through `run`, in code that owns nothing.
class Codec {
 public:
  Codec(bool reads, const std::string& path)
      : png(reads ? png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)
                  : png_create_write_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info(png_create_info_struct(png)),
        reads_(reads),
        path_(path) {
    if (png == nullptr) throw OutOfMemory("libpng could not start.", "free some host memory.");
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~Codec() {
    reads_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;

  template <class Calls>
  void run(const Calls& calls) {
    // NOLINTNEXTLINE(cert-err52-cpp): libpng has no other way.
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    if (failure_) std::rethrow_exception(failure_);
    throw FileError(fmt::format("\"{}\" cannot be {} as PNG: {}.", path_,
                                reads_ ? "read" : "written", message_),
                    "check the picture with another program, and write it again.");
  }

  /// For libpng's callbacks: no exception may pass through its C.
  template <class Work>
  static void guard(png_structp png, const Work& work) {
    auto& codec = *static_cast<Codec*>(png_get_error_ptr(png));
    try {
      return work();
    } catch (...) {
      codec.failure_ = std::current_exception();
    }
    png_error(png, "");
  }

  png_structp png;
  png_infop info;

 private:
  static void on_error(png_structp png, const char* message) {
    auto& codec = *static_cast<Codec*>(png_get_error_ptr(png));
    std::snprintf(codec.message_, sizeof codec.message_, "%s", message);
    png_longjmp(png, 1);
  }
  static void on_warning(png_structp /*png*/, const char* /*message*/) {}

  bool reads_;
  const std::string& path_;
  char message_[200] = {};
  std::exception_ptr failure_;
};

void require_plausible(const InputFile& file, const Codec& codec, std::int64_t max_pixels) {
  const std::int64_t width = png_get_image_width(codec.png, codec.info);
  const std::int64_t height = png_get_image_height(codec.png, codec.info);
  if (width * height > max_pixels) {
    file.refuse(fmt::format("has {} x {} pixels, and the limit is {}", width, height, max_pixels),
                "raise the option max_pixels, if you trust the file.");
  }
  constexpr std::uint64_t best_compression = 1032;  // Of deflate.
  if (png_get_rowbytes(codec.png, codec.info) <= file.bytes_left() * best_compression / height)
    return;
  file.refuse(fmt::format("claims {} x {} pixels, but is cut short", width, height),
              "copy or write the file again.");
}

}  // namespace

Tensor read_png(const std::string& path, const PngOptions& options) {
  InputFile file(path);
  Codec codec(true, path);
  codec.run([&] {
    png_set_read_fn(codec.png, &file, [](png_structp png, png_bytep target, std::size_t bytes) {
      Codec::guard(png, [&] { static_cast<InputFile*>(png_get_io_ptr(png))->read(target, bytes); });
    });
    // Text and colour profiles are not used, and could unpack to any size.
    png_set_keep_unknown_chunks(codec.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(codec.png, codec.info);
  });
  require_plausible(file, codec, options.max_pixels);
  int passes = 1;
  codec.run([&] {
    png_set_expand(codec.png);
    if (swaps_bytes) png_set_swap(codec.png);
    passes = png_set_interlace_handling(codec.png);
    png_read_update_info(codec.png, codec.info);
  });

  Shape shape{png_get_image_height(codec.png, codec.info),
              png_get_image_width(codec.png, codec.info)};
  if (const int channels = png_get_channels(codec.png, codec.info); channels > 1)
    shape.push_back(channels);
  const Tensor image = empty(shape, png_get_bit_depth(codec.png, codec.info) == 16 ? uint16 : uint8,
                             options.device ? *options.device : default_device());
  const std::size_t row_bytes = png_get_rowbytes(codec.png, codec.info);
  auto pixels = detail::host_vector<png_byte>(row_bytes * shape[0]);
  codec.run([&] {
    for (std::int64_t row = 0; row < passes * shape[0]; ++row)
      png_read_row(codec.png, &pixels[row % shape[0] * row_bytes], nullptr);
    png_read_end(codec.png, nullptr);
  });
  image.write_host({pixels.data(), image.dtype(), Layout::contiguous(shape)});
  return image;
}

void write_png(const std::string& path, const Tensor& image) {
  const Shape& shape = image.shape();
  if (image.dtype() != uint8 && image.dtype() != uint16) {
    throw TypeError(fmt::format("write_png: the picture holds {}.", to_string(image.dtype())),
                    "convert it to uint8 or uint16, or pass it through lw::colormap.");
  }
  const std::int64_t channels = image.rank() == 3 ? shape[2] : 1;
  if (image.rank() < 2 || image.rank() > 3 || channels > 4 || image.size() == 0 ||
      std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    throw ValueError(fmt::format("write_png: the picture has the shape {}.", to_string(shape)),
                     "give (height, width), or (height, width, channels) with 1 to 4 channels.");
  }
  auto pixels = detail::host_vector<png_byte>(image.size() * size_of(image.dtype()));
  image.read_host({pixels.data(), image.dtype(), Layout::contiguous(shape)});

  OutputFile file(path);
  Codec codec(false, path);
  codec.run([&] {
    png_set_write_fn(
        codec.png, &file,
        [](png_structp png, png_bytep source, std::size_t bytes) {
          Codec::guard(
              png, [&] { static_cast<OutputFile*>(png_get_io_ptr(png))->write(source, bytes); });
        },
        [](png_structp /*png*/) {});
    constexpr int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                             PNG_COLOR_TYPE_RGBA};
    png_set_IHDR(codec.png, codec.info, shape[1], shape[0], bits_of(image.dtype()),
                 kinds[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    if (swaps_bytes) png_set_swap(codec.png);
    for (std::int64_t row = 0; row < shape[0]; ++row)
      png_write_row(codec.png, &pixels[row * (pixels.size() / shape[0])]);
    png_write_end(codec.png, nullptr);
  });
  file.commit();
}

}  // namespace lanewise
