#pragma once

#include <QToolBar>

#include "gui/model/session.h"

class QComboBox;
class QLabel;
class QLineEdit;

namespace fabscope::gui {

/// Chooses lanes by protocol and peer, and messages by type and text as well.
class FilterBar : public QToolBar {
 public:
  explicit FilterBar(Session& session);

  void focus_text();

 private:
  QLineEdit* add_entry(const QString& name, const QString& hint, int characters);
  void offer_choices();
  void show_filter();
  void show_count();
  void apply();

  Session& session_;
  QComboBox* protocol_;
  QComboBox* type_;
  QLineEdit* peer_ = nullptr;
  QLineEdit* text_ = nullptr;
  QLabel* count_;
  std::size_t offered_ = SIZE_MAX;  ///< how many types and lanes the choices were made from
};

}  // namespace fabscope::gui
