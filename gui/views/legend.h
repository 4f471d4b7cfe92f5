#pragma once

#include <QWidget>

namespace fabscope::gui {

/// The key to the timeline's colours, for whoever sees it first in a ticket.
class Legend : public QWidget {
 public:
  Legend();

 private:
  void paintEvent(QPaintEvent* event) override;
};

}  // namespace fabscope::gui
