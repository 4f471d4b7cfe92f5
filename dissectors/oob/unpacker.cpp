#include "dissectors/oob/unpacker.h"

#include "dissectors/oob/fields.h"

namespace fabscope::oob {
namespace {

// ORTE's codes for integer types.
constexpr std::uint8_t kInt32 = 0x09, kInt64 = 0x0a, kUint32 = 0x0e, kUint64 = 0x0f;

}  // namespace

Unpacker::Unpacker(const Cursor& in, Era era, bool inflated)
    : in_(in),
      tree_(in.tree()),
      era_(era),
      inflated_(inflated),
      described_(!varints() && Cursor(in).u8() == kInt32) {}

std::uint64_t Unpacker::bare_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 56; shift += 7) {
    const std::uint8_t byte = in_.u8();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return value | std::uint64_t{in_.u8()} << 56;
}

std::int64_t Unpacker::bare_signed() {
  if (!varints()) return static_cast<std::int32_t>(in_.u32());
  const std::uint64_t folded = bare_varint();
  return static_cast<std::int64_t>((folded >> 1) ^ (0 - (folded & 1)));
}

std::string_view Unpacker::bare_string(const Field* shown) {
  const std::int64_t length = bare_signed();
  if (length < 0) refuse();
  if (length <= 0 || !ok()) return {};
  const std::size_t start = offset();
  std::string_view text = as_text(in_.take(static_cast<std::size_t>(length)).captured);
  if (ok() && text.back() != '\0') refuse();
  if (!ok()) return {};
  text.remove_suffix(1);
  show_text(shown, start, text);
  return text;
}

std::int64_t Unpacker::count(Typed typed) {
  if (described_ && in_.u8() != kInt32) refuse();
  const std::int64_t values = bare_signed();
  if (values < 0) refuse();
  if (described_) in_.skip(static_cast<std::size_t>(typed));
  return ok() ? values : 0;
}

void Unpacker::begin_item(Typed typed) {
  if (ok() && count(typed) != 1) refuse();
}

template <typename Read>
auto Unpacker::item(const Field* shown, Typed typed, Read read) {
  using Number = decltype(read());
  begin_item(typed);
  if (!ok()) return Number();
  const std::size_t start = offset();
  const Number value = read();
  show(shown, start, static_cast<std::uint64_t>(value));
  return ok() ? value : Number();
}

std::uint8_t Unpacker::u8(const Field* shown, Typed typed) {
  return item(shown, typed, [this] { return in_.u8(); });
}

std::uint16_t Unpacker::u16(const Field* shown, Typed typed) {
  return item(shown, typed,
              [this] { return varints() ? static_cast<std::uint16_t>(bare_varint()) : in_.u16(); });
}

std::uint32_t Unpacker::u32(const Field* shown, Typed typed) {
  return item(shown, typed,
              [this] { return varints() ? static_cast<std::uint32_t>(bare_varint()) : in_.u32(); });
}

std::int32_t Unpacker::i32(const Field* shown, Typed typed) {
  return item(shown, typed, [this] { return static_cast<std::int32_t>(bare_signed()); });
}

std::uint64_t Unpacker::native() {
  const std::uint8_t type = in_.u8();
  if (varints()) return bare_varint();
  if (type == kInt64 || type == kUint64) return in_.u64();
  if (type != kInt32 && type != kUint32) refuse();
  return in_.u32();
}

std::uint64_t Unpacker::size(const Field* shown) {
  return item(shown, base, [this] { return varints() ? bare_varint() : native(); });
}

std::uint32_t Unpacker::pid(const Field* shown) {
  return item(shown, base, [this] { return static_cast<std::uint32_t>(native()); });
}

std::int32_t Unpacker::native_int(const Field* shown) {
  return item(shown, base, [this] { return static_cast<std::int32_t>(native()); });
}

std::string_view Unpacker::string(const Field* shown) {
  begin_item();
  return ok() ? bare_string(shown) : std::string_view();
}

Name Unpacker::name(const Field* shown) {
  begin_item(derived);
  if (!ok()) return {};
  const std::size_t start = offset();
  Name read;
  if (varints()) {
    const std::string_view space = bare_string();
    read = Name::of_namespace(space, static_cast<std::uint32_t>(bare_varint()));
  } else {
    const std::uint32_t jobid = in_.u32();
    if (described_) in_.skip(1);
    read = Name::of_jobid(jobid, in_.u32());
  }
  if (showing()) show_text(shown, start, read.text());
  return read;
}

std::uint32_t Unpacker::job(const Field* shown) {
  return item(shown, derived, [this] {
    return (varints() ? Name::of_namespace(bare_string(), 0) : Name::of_jobid(in_.u32(), 0)).local_job;
  });
}

Payload Unpacker::bytes() {
  const auto length = static_cast<std::size_t>(ok() ? count(base) : 0);
  const Payload taken = in_.take(length);
  return wrong() ? Payload() : taken;
}

Payload Unpacker::blob() {
  begin_item();
  const std::uint64_t length = ok() ? bare_varint() : 0;
  const Payload taken = in_.take(ok() ? length : 0);
  return wrong() ? Payload() : taken;
}

void Unpacker::skip_names(std::uint64_t names) {
  if (static_cast<std::uint64_t>(count(derived)) != names) refuse();
  if (!ok()) return;
  if (!varints()) return in_.skip(8 * names + (described_ ? 1 : 0));
  for (; names > 0 && ok(); --names) {
    if (bare_string().size() < 2) refuse();
    bare_varint();
  }
}

Unpacker Unpacker::inside(Payload blob) const {
  // The same bytes from the message's start, so that offsets in the tree stay right.
  const std::size_t start = offset() - blob.length;
  Cursor whole = in_;
  whole.seek(0);
  Unpacker inner = *this;
  inner.in_ = Cursor(whole.rest().first(offset()), ByteOrder::big, tree_);
  inner.in_.seek(start);
  inner.wrong_ = wrong();
  return inner;
}

Unpacker Unpacker::trial() const {
  Unpacker copy = *this;
  copy.tree_ = nullptr;
  return copy;
}

void Unpacker::show(const Field* shown, std::size_t start, std::uint64_t value) {
  if (shown == nullptr || !showing() || !ok()) return;
  inflated_ ? tree_->add_generated(*shown, value) : in_.derived(*shown, start, value);
}

void Unpacker::show_text(const Field* shown, std::size_t start, std::string_view text) {
  if (shown == nullptr || !showing() || wrong() || (!ok() && text.empty())) return;
  if (inflated_) return tree_->add_generated_text(*shown, text);
  in_.derived_text(*shown, start, text);
}

void Unpacker::show_bytes(const Field& shown, std::size_t start) {
  if (showing() && !inflated_ && ok() && offset() > start) tree_->add(shown, {start, offset() - start});
}

void Unpacker::show_rest() {
  if (showing() && !inflated_) in_.take(in_.remaining(), field.payload);
}

void Unpacker::open(const Field& group) {
  if (showing()) in_.open(group);
}

void Unpacker::close(std::string_view caption) {
  if (showing()) in_.close(caption);
}

}  // namespace fabscope::oob
