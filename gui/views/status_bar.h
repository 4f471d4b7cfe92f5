#pragma once

#include <QStatusBar>

#include "gui/model/session.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace fabscope::gui {

/// What is open, and the progress of what is being opened, with the button that cancels it.
class StatusBar : public QStatusBar {
 public:
  explicit StatusBar(Session& session);

 private:
  void refresh();

  Session& session_;
  QLabel* facts_;
  QProgressBar* progress_;
  QPushButton* cancel_;
};

/// A message that stays until it is dismissed, and is not modal.
class NoticeBar : public QWidget {
 public:
  NoticeBar();

  /// Empty text hides it.
  void tell(const QString& text);

 private:
  void paintEvent(QPaintEvent* event) override;

  QLabel* text_;
};

}  // namespace fabscope::gui
