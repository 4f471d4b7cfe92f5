#pragma once

#include <QWidget>

#include "gui/model/session.h"

class QLabel;

namespace fabscope::gui {

/// The diagnosis and what to do about it, above everything else.
class VerdictBanner : public QWidget {
 public:
  explicit VerdictBanner(Session& session);

 private:
  void paintEvent(QPaintEvent* event) override;
  void refresh();

  Session& session_;
  QLabel* verdict_;
  QLabel* advice_;
  Severity severity_ = Severity::note;
};

/// A label that wraps, can be copied from, and never reads its text as markup.
QLabel* plain_label(const QString& name);

}  // namespace fabscope::gui
