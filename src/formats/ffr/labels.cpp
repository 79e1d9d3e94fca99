#include "formats/ffr/labels.h"

namespace footfall::ffr {

namespace {

std::string coded(const DataLabel& label) {
  ByteWriter out;
  const auto numbers = [&](auto... values) { (out.varint(values), ...); };
  out.text(label.variable);
  out.text(label.type.name);
  out.text(label.alias);
  numbers(label.type.size, label.type.alignment, static_cast<uint8_t>(label.extent),
          zigzag(label.start.before), ~label.start.mask, zigzag(label.start.after),
          label.type.fields.size());
  for (const Field& field : label.type.fields) {
    out.text(field.name);
    numbers(field.offset, field.size, field.alignment, field.scalar_bytes);
  }
  numbers(label.type.held_types.size());
  for (const std::string& name : label.type.held_types) out.text(name);
  numbers(label.inlined_calls.size());
  for (const DataLabel::InlinedCall& call : label.inlined_calls) {
    out.text(call.function);
    out.text(call.file);
    numbers(call.line);
  }
  return out.take();
}

DataLabel parse_label(ByteReader in) {
  const auto number = [&] { return in.varint<uint32_t>(); };
  const auto text = [&] { return std::string(in.text()); };
  DataLabel label{text(), {text()}, text()};
  label.type.size = number();
  label.type.alignment = number();
  label.extent = static_cast<Extent>(in.varint(static_cast<uint8_t>(Extent::kArrayOrFirst)));
  label.start = {unzigzag(in.varint()), ~in.varint(), unzigzag(in.varint())};
  for (size_t count = in.varint(kMaxFields); count > 0; --count)
    label.type.fields.push_back({text(), number(), number(), number(), number()});
  for (size_t count = in.varint(kMaxFields); count > 0; --count)
    label.type.held_types.push_back(text());
  for (size_t count = in.varint(kMaxFields); count > 0; --count)
    label.inlined_calls.push_back({text(), text(), number()});
  label.type.check();
  return label;
}

}  // namespace

void LabelWriter::write(LabelId id, const Catalog& catalog, SectionWriter& events) {
  const auto [found, is_new] = numbers_.try_emplace(id, numbers_.size());
  events.event({EventKind{}, {found->second}, is_new ? coded(catalog.label(id)) : ""});
}

LabelId LabelReader::read(const Event& event) {
  const uint64_t number = event.values[0];
  if (number > ids_.size()) throw BadData("a label is out of order");
  if (number == ids_.size()) ids_.push_back(catalog_.intern(parse_label(ByteReader(event.text))));
  return ids_[number];
}

}  // namespace footfall::ffr
