#include "gui/views/message_list.h"

#include <QPainter>

#include "dissectors/core/model/protocol.h"
#include "gui/views/theme.h"

namespace fabscope::gui {
namespace {

const std::array<QString, 6> list_headings{"Packet", "Time", "Protocol", "From", "To", "Message"};

}  // namespace

MessageList::MessageList(Session& session) : session_(session) {
  setAccessibleName("Messages");
  connect(&session, &Session::opened, this, [this] {
    widths_ = {};
    reveal(rows().first);
  });
  connect(&session, &Session::grew, this,
          [this] { session_.following() ? reveal(rows().limit - 1) : refresh(); });
  connect(&session, &Session::matches_changed, this,
          [this] { session_.matches().done() ? show_selection() : refresh(); });
  connect(&session, &Session::filter_changed, this, [this] { show_selection(); });
  connect(&session, &Session::selection_changed, this, [this] { show_selection(); });
}

RowView::Rows MessageList::rows() const {
  if (session_.document() == nullptr) return {};
  return {session_.matches().messages().first(), session_.matches().messages().limit()};
}

std::optional<std::uint64_t> MessageList::current() const {
  const std::optional<MessageRef> selected = session_.selection().message;
  if (!selected) return std::nullopt;
  const std::uint64_t row = session_.matches().position_near(*selected);
  return rows().has(row) && session_.matches().messages()[row] == selected ? std::optional(row)
                                                                           : std::nullopt;
}

void MessageList::show_selection() {
  const std::optional<MessageRef> selected = session_.selection().message;
  selected ? reveal(session_.matches().position_near(*selected)) : refresh();
}

MessageList::Cells MessageList::cells_of(std::uint64_t row) const {
  const Document& document = *session_.document();
  const MessageRef ref = session_.matches().messages()[row];
  const std::optional<FullMessage> fetched = document.fetch(ref);
  if (!fetched) return {};
  const Lane& lane = document.lanes()[ref.lane];
  return {qt(document.packet_text(fetched->detail.packet)),
          qt(document.time_text(fetched->message().packet.time)),
          qt(fetched->detail.protocol->label),
          qt(lane.sides[fetched->row.side].sender.name),
          qt(lane.sides[1 - fetched->row.side].sender.name),
          qt(fetched->line())};
}

void MessageList::prepare(Rows visible) {
  const QFontMetrics metrics(smaller(font()));
  const auto widen = [&](const Cells& cells) {
    for (std::size_t column = 0; column < widths_.size(); ++column) {
      widths_[column] = std::max(widths_[column], metrics.horizontalAdvance(cells[column]) + 2);
    }
  };
  widen(list_headings);
  first_visible_ = visible.first;
  visible_.clear();
  for (std::uint64_t row = visible.first; row < visible.limit; ++row)
    widen(visible_.emplace_back(cells_of(row)));
}

void MessageList::paint_cells(QPainter& painter, const QRect& area, const Cells& cells,
                              const QColor& last) const {
  constexpr int kGap = 9;
  painter.setFont(smaller(font()));
  int x = kGap;
  for (std::size_t column = 0; column < widths_.size(); ++column) {
    const int width = std::min(widths_[column], area.width() / 5);
    paint_text(painter, QRect(x, area.top(), width, area.height()), cells[column], theme().dim,
               column < 2 ? Qt::AlignRight : Qt::AlignLeft);
    x += width + kGap;
  }
  painter.setFont(font());
  paint_text(painter, area.adjusted(x, 0, -4, 0), cells.back(), last);
}

void MessageList::paint_header(QPainter& painter, const QRect& area) {
  paint_cells(painter, area, list_headings, theme().dim);
}

void MessageList::paint_row(QPainter& painter, const QRect& area, std::uint64_t row) {
  const Row& message = session_.document()->row(session_.matches().messages()[row]);
  const bool notable = message.category() > mark::kControl;
  const bool minor = message.category() == mark::kControl || message.marks().carrier;
  const QColor colour = notable ? theme().of_category(message.category())
                        : minor ? theme().dim
                                : theme().text;
  if (notable) painter.fillRect(QRect(0, area.top(), 3, area.height()), colour);
  paint_cells(painter, area, visible_[row - first_visible_], colour);
}

void MessageList::choose(std::uint64_t row, int /*x*/) {
  session_.select(session_.matches().messages()[row]);
}

QString MessageList::row_text(std::uint64_t row) const {
  const Cells cells = cells_of(row);
  return cells[0] + "  " + cells[1] + ' ' + cells[2] + ' ' + cells[3] + " > " + cells[4] + ": " + cells[5];
}

QString MessageList::empty_text() const {
  if (session_.document() == nullptr || session_.matches().filter().empty()) return "No messages";
  return session_.matches().done() ? "No message passes the filter" : "Searching…";
}

}  // namespace fabscope::gui
