#pragma once

#include <QWidget>

#include "gui/model/linked_tables.h"
#include "gui/model/session.h"

class QTabBar;
class QTableView;

namespace fabscope::gui {

/// Flows, waits, open operations and the protocols' own tables. A row leads to its lane or packet.
class TablesPanel : public QWidget {
 public:
  explicit TablesPanel(Session& session);

  /// Tables are made only while they can be seen.
  void set_shown(bool visible);

 private:
  class Model;

  void mark_stale();
  void rebuild();
  void show_table(int index);
  void go_to(int row);
  void show_selection();

  Session& session_;
  std::vector<LinkedTable> tables_;
  bool stale_ = true;
  bool shown_ = false;
  QTimer delay_;
  QTabBar* tabs_;
  QTableView* table_;
  Model* model_;
};

}  // namespace fabscope::gui
