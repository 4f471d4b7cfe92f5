#pragma once

#include <QTreeWidget>
#include <vector>

#include "gui/model/session.h"

namespace fabscope::gui {

class HexView;

/// The selected message's fields. It drives the hex pane, and its links lead to the paired messages.
class FieldView : public QTreeWidget {
 public:
  FieldView(Session& session, HexView& bytes);

 private:
  struct Entry {
    QTreeWidgetItem* item;
    Place place;
    PacketId link;
  };

  void changeEvent(QEvent* event) override;
  void rebuild();
  void add_fields(const FullMessage& fetched);
  QTreeWidgetItem* add(QTreeWidgetItem* parent, const QString& label, const QString& value, Place place = {},
                       PacketId link = {});
  const Entry* entry_of(const QTreeWidgetItem* item) const;
  void follow_link(const QTreeWidgetItem* item);
  void select_byte(std::size_t offset);

  Session& session_;
  HexView& bytes_;
  std::vector<Entry> entries_;
  QString chosen_label_;  ///< stays selected from one message to the next
};

}  // namespace fabscope::gui
