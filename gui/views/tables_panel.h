#pragma once

#include <QWidget>

#include "gui/model/session.h"
#include "gui/model/sheets.h"

class QTabBar;
class QTableView;

namespace fabscope::gui {

/// Flows, waits, open operations and the protocols' own tables. A row leads to its lane or packet.
class TablesPanel : public QWidget {
 public:
  explicit TablesPanel(Session& session);

  /// Tables are made only while they can be seen.
  void set_in_sight(bool in_sight);

 private:
  class Model;

  void mark_stale();
  void rebuild();
  void show_sheet(int index);
  void go_to(int row);
  void show_selection();

  Session& session_;
  std::vector<Sheet> sheets_;
  bool stale_ = true;
  bool in_sight_ = false;
  QTimer delay_;
  QTabBar* tabs_;
  QTableView* table_;
  Model* model_;
};

}  // namespace fabscope::gui
