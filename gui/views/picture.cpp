#include "gui/views/picture.h"

#include <QFileInfo>
#include <QPainter>
#include <QSaveFile>
#include <QSvgGenerator>
#include <QWidget>

namespace fabscope::gui {

Result<> save_picture(QWidget& widget, const QString& path, const capture::InputFiles& inputs) {
  const QByteArray format = QFileInfo(path).suffix().toLower().toLatin1();
  if (format != "svg" && format != "png") {
    return failure("cannot write {}: end the name in .png or .svg", path.toStdString());
  }
  if (auto allowed = inputs.check_output(QFile::encodeName(path).toStdString()); !allowed) return allowed;
  QSaveFile file(path);
  bool written = file.open(QIODevice::WriteOnly);
  if (written && format == "svg") {
    QSvgGenerator svg;
    svg.setOutputDevice(&file);
    svg.setTitle("fabview");
    svg.setDescription({});
    svg.setSize(widget.size());
    svg.setViewBox(widget.rect());
    svg.setResolution(widget.logicalDpiX());
    QPainter painter(&svg);
    widget.render(&painter);
  } else if (written) {
    written = widget.grab().save(&file, "png");
  }
  if (written && file.commit()) return {};
  return failure("cannot write {}: {}", path.toStdString(), file.errorString().toStdString());
}

}  // namespace fabscope::gui
