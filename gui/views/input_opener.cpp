#include "gui/views/input_opener.h"

#include <QFileInfo>
#include <QMenu>
#include <QSettings>

namespace fabscope::gui {

void InputOpener::open(const QStringList& paths, bool align) {
  Request request{.align = align, .analysis = analysis_};
  for (const QString& path : paths) request.files.push_back(QFile::encodeName(path).toStdString());
  if (!paths.empty()) session_.open(request);
}

void InputOpener::open_live(const capture::LiveOptions& options) {
  session_.open({.live = options, .analysis = analysis_});
}

void InputOpener::remember_current() {
  constexpr qsizetype kMaxRecent = 10;
  const Request& request = session_.request();
  if (settings_ == nullptr || request.is_stream()) return;
  QStringList paths;
  for (const std::string& file : request.files)
    paths << QFileInfo(QFile::decodeName(file.c_str())).absoluteFilePath();
  const QVariant entry = QVariantMap{{"files", paths}, {"align", request.align}};
  QVariantList recent = settings_->value("recent").toList();
  recent.removeAll(entry);
  recent.prepend(entry);
  settings_->setValue("recent", recent.mid(0, kMaxRecent));
}

void InputOpener::fill_recent(QMenu& menu) {
  menu.clear();
  for (const QVariant& entry : settings_ != nullptr ? settings_->value("recent").toList() : QVariantList()) {
    const QStringList paths = entry.toMap()["files"].toStringList();
    const bool align = entry.toMap()["align"].toBool();
    QString text = paths.value(0).replace('&', "&&");
    if (paths.size() > 1)
      text += QString(" and %1 more%2").arg(paths.size() - 1).arg(align ? ", aligned" : "");
    menu.addAction(text, &menu, [this, paths, align] { open(paths, align); });
  }
  if (menu.isEmpty()) menu.addAction("None yet")->setEnabled(false);
}

}  // namespace fabscope::gui
